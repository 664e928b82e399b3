"""backward() overwrote gradients in 1.x and adds to them in 2.x: finds where that can be seen."""

import ast
from dataclasses import dataclass
from itertools import takewhile

from ...signatures import FLUID
from ...syntax.code import is_plain
from ..call_graph import passed_for
from ..modules import Module
from ..project import Call, Project
from ..values import UNKNOWN, Made, tensors
from .objects import (
    DYGRAPH,
    MethodCall,
    as_method_call,
    assigned_values,
    is_optimizer,
    is_paddle_method,
    method_calls,
    method_calls_in,
    per_program,
)

_UPDATES = ("minimize", "apply_gradients", "apply_optimize")
_STRATEGY = Made(f"{DYGRAPH}.BackwardStrategy")


@dataclass(frozen=True)
class Step:
    """A backward(), the updates that use its gradients, and the clearing that always goes with it."""

    backward: MethodCall
    updates: list[MethodCall]
    clears: list[MethodCall]


@dataclass(frozen=True)
class Remedy:
    """`clear_before` names the optimizers to clear before a backward(), where that is enough.

    For the calls in `unpaired` it is not, and the parameters of `optimizers` must be made to overwrite.
    """

    clear_before: dict[ast.Call, list[str]]
    unpaired: list[ast.Call]
    optimizers: list[Call]


def is_backward(project: Project, call: MethodCall) -> bool:
    """Whether it is a tensor's backward(), not an optimizer's or one of the project's."""
    module, node = call.module, call.node
    if not project.modes.may_be_eager(module, node):
        return False
    values = project.value(module, call.receiver)
    if tensors(values):
        return True
    if any(map(is_optimizer, values)) or any(keyword.arg == "loss" for keyword in node.keywords):
        return False
    return all(_STRATEGY in project.value(module, a) for a in node.args) and is_paddle_method(project, call)


def optimizers_in(project: Project, modules: list[Module]) -> list[Call]:
    calls = (
        project.bind(module, module.source.parents[reference.node])
        for module in modules
        for reference in project.names.references(module)
        if reference.api.startswith(f"{FLUID}.optimizer.")
    )
    return [call for call in calls if call and "parameter_list" in call.arguments and call.is_eager]


@per_program
def remedy(project: Project, modules: list[Module]) -> Remedy:
    old = [module for module in modules if not project.modes.is_written_for_2(module)]
    steps = [_step(project, call) for call in method_calls(old, "backward") if is_backward(project, call)]
    optimizers = optimizers_in(project, modules)
    if unpaired := [step.backward.node for step in steps if not _is_paired(step)]:
        return Remedy({}, unpaired, optimizers)
    exposed = [step for step in steps if not _starts_clean(project, step, steps, optimizers)]
    names = {
        step.backward.node: list(dict.fromkeys(u.receiver_text for u in step.updates)) for step in exposed
    }
    return Remedy(names, [], optimizers)


def _step(project: Project, backward: MethodCall) -> Step:
    module, source = backward.module, backward.module.source
    statement: ast.AST = source.statement(backward.node)
    updates: list[MethodCall] = []
    clears: list[MethodCall] = []

    def has_no_backward(other: ast.AST) -> bool:
        return not any(is_backward(project, call) for call in method_calls_in(module, other, "backward"))

    while isinstance(statement, ast.stmt):
        block = source.block(statement)
        later = block[block.index(statement) + 1 :]
        own = list(takewhile(has_no_backward, later))
        updates += [call for other in own for call in method_calls_in(module, other, *_UPDATES)]
        # In a loop, what opens the block follows the last backward() in it.
        opening = takewhile(has_no_backward, block) if own == later else []
        bare = (other.value for other in [*own, *opening] if isinstance(other, ast.Expr))
        clears += filter(None, (as_method_call(module, node, "clear_gradients") for node in bare))
        if own != later:
            break
        statement = source.parents[statement]
        if updates or not isinstance(statement, ast.If | ast.With | ast.Try):
            break
    return Step(backward, updates, clears)


def _is_paired(step: Step) -> bool:
    """Whether its gradients go to optimizers that can be named beforehand, and are then cleared."""
    module, line = step.backward.module, step.backward.node.lineno
    for update in step.updates:
        names = (node for node in ast.walk(update.receiver) if isinstance(node, ast.Name))
        bindings = (binding for name in names for binding in module.scopes.reaching.get(name, ()))
        is_bound_later = any(
            line <= getattr(binding, "lineno", 0) <= update.node.lineno for binding in bindings
        )
        if is_bound_later or not is_plain(update.receiver):
            return False
    return bool(step.updates and step.clears) and isinstance(
        module.source.parents[step.backward.node], ast.Expr
    )


def _starts_clean(project: Project, step: Step, steps: list[Step], optimizers: list[Call]) -> bool:
    """Whether whatever ran before this backward() has visibly cleared the gradients that its updates use."""
    module, function = step.backward.module, step.backward.module.function_of(step.backward.node)
    receivers = [call.receiver for call in step.updates + step.clears]
    if not all(_is_one_object(project, module, receiver) for receiver in receivers):
        return False
    if function and all(_is_made_in(module, receiver, function) for receiver in receivers):
        steps = [s for s in steps if s.backward.module.function_of(s.backward.node) is function]
    if len(steps) > 1 and any(s.backward.module.function_of(s.backward.node) is not function for s in steps):
        return False
    return all(_clears(project, other, update, optimizers) for other in steps for update in step.updates)


def _is_made_in(module: Module, node: ast.expr, function: ast.AST) -> bool:
    bindings = module.scopes.reaching.get(node, ()) if isinstance(node, ast.Name) else ()
    is_local = bool(bindings) and all(module.function_of(binding) is function for binding in bindings)
    return is_local and not any(isinstance(binding, ast.arg) for binding in bindings)


def _is_one_object(project: Project, module: Module, node: ast.expr) -> bool:
    """False where one piece of code may take turns with several networks."""
    while isinstance(node, ast.Attribute):
        node = node.value
    if not isinstance(node, ast.Name):
        return False
    for binding in module.scopes.reaching.get(node, ()):
        if isinstance(binding, ast.arg):
            function = module.source.parents[module.source.parents[binding]]
            owner = project.call_graph.class_around(module, function) if node.id == "self" else None
            for constructor in project.call_graph.methods_named(module, "__init__") if owner else []:
                if owner and constructor.node in owner.node.body:
                    return len(project.call_graph.calls_of(constructor.node)) <= 1
            passed = (passed_for(module, binding, call) for _, call in project.call_graph.calls_of(function))
            if len({ast.dump(value) for value in passed if value}) > 1:
                return False
        elif not isinstance(module.source.statement(binding), ast.Assign):
            return False
    return True


def _clears(project: Project, step: Step, update: MethodCall, optimizers: list[Call]) -> bool:
    cleared = {clear.receiver_text for clear in step.clears}
    if update.receiver_text in cleared:
        return True
    made_here = (
        assigned_values(update.module, update.receiver) if isinstance(update.receiver, ast.Name) else []
    )
    candidates = [call for call in optimizers if call.node in made_here] or optimizers
    for optimizer in candidates:
        owners = _owners(project, optimizer.module, optimizer.written("parameter_list"))
        for module, owner in owners:
            if owner is None:
                return False
            is_named = any(f"{ast.unparse(owner)}.".startswith(f"{text}.") for text in cleared)
            # A model that is handed to the function which makes the optimizer goes by another name there.
            is_elsewhere = module.function_of(owner) is not update.module.function_of(update.node)
            kinds = project.value(module, owner) - UNKNOWN
            is_alike = any(kinds & project.value(clear.module, clear.receiver) for clear in step.clears)
            if not is_named and not (is_elsewhere and is_alike and len(owners) == 1):
                return False
    return bool(candidates)


def _owners(
    project: Project, module: Module, node: ast.expr | None, depth: int = 0
) -> list[tuple[Module, ast.expr | None]]:
    """The layers whose parameters() make up a list. None stands for any other part."""
    match node:
        case ast.Call(func=ast.Attribute(attr="parameters", value=owner)):
            return [(module, owner)]
        case ast.BinOp(op=ast.Add()):
            return _owners(project, module, node.left, depth) + _owners(project, module, node.right, depth)
        case ast.Name() if depth < 4 and module.scopes.reaching.get(node):
            origins: list[tuple[Module, ast.expr | None]] = []
            for binding in module.scopes.reaching[node]:
                parent = module.source.parents[binding]
                if isinstance(binding, ast.arg):
                    calls = project.call_graph.calls_of(module.source.parents[parent])
                    origins += [(caller, passed_for(module, binding, call)) for caller, call in calls]
                else:
                    origins.append((module, parent.value if isinstance(parent, ast.Assign) else None))
            return [found for origin in origins for found in _owners(project, *origin, depth + 1)] or [
                (module, None)
            ]
    return [(module, None)]
