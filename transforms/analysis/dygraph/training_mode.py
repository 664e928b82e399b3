"""In 1.x, train() and eval() on any layer switched dropout and gradients for the whole process."""

import ast
from dataclasses import dataclass, field

from ...syntax.source import walk
from ..modules import Module
from ..project import Project
from ..values import UNKNOWN, Defined, Instance
from .gradients import is_backward
from .objects import (
    DYGRAPH,
    MethodCall,
    as_method_call,
    is_layer,
    is_paddle_method,
    method_calls,
    method_calls_in,
    per_program,
)

_REGISTERS = {"add_sublayer", "LayerList", "Sequential", "DataParallel"}
_DEEPEST_CALL = 4
_WITHOUT_GRADIENTS = {f"{DYGRAPH}.no_grad", f"{DYGRAPH}.base._switch_tracer_mode_guard_"}


def is_mode_switch(project: Project, call: MethodCall) -> bool:
    if call.node.args or call.node.keywords or project.names.candidates(call.module, call.method):
        return False
    values = project.value(call.module, call.receiver)
    if any(is_layer(project, atom) for atom in values):
        return is_paddle_method(project, call)
    # A metric has eval() and a reader has train(), but they are called for their results.
    is_statement = isinstance(call.module.source.parents[call.node], ast.Expr)
    return is_statement and values <= UNKNOWN and is_paddle_method(project, call)


@per_program
def uses_no_grad(project: Project, modules: list[Module]) -> bool:
    return any(r.api in _WITHOUT_GRADIENTS for module in modules for r in project.names.references(module))


@per_program
def layers_share_one_mode(project: Project, modules: list[Module]) -> bool:
    """Whether each layer's own `training` is what the last train() or eval() set, whenever the layer runs."""
    switches = [call for call in method_calls(modules, "train", "eval") if is_mode_switch(project, call)]
    evaluated = [call for call in switches if call.method.attr == "eval"]
    if not evaluated:
        return True
    kinds = [
        {_kind(project, call) for call in switches if call.method.attr == name} for name in ("train", "eval")
    ]
    return (
        kinds[0] in (set(), kinds[1])
        and not any(_leaves_out_a_layer(project, call, switches) for call in evaluated)
        and not any(_has_stray_layer(project, module) for module in modules)
    )


def _kind(project: Project, call: MethodCall) -> frozenset[Instance]:
    return frozenset(atom for atom in project.value(call.module, call.receiver) if isinstance(atom, Instance))


def _leaves_out_a_layer(project: Project, call: MethodCall, switches: list[MethodCall]) -> bool:
    """Whether the code round an eval() runs or switches another of the project's layers, and not with it."""
    module, function = call.module, call.module.function_of(call.node)
    near = [s for s in switches if s.module is module and module.function_of(s.node) is function]
    evaluated = {s.receiver_text for s in near if s.method.attr == "eval"}
    trained = {s.receiver_text for s in near if s.method.attr == "train"}
    if trained and evaluated and not trained & evaluated:
        return True
    callees = (
        node.func
        for node in module.source.nodes(ast.Call)
        if module.function_of(node) is function and node.lineno > call.node.lineno
    )
    others = (
        c for c in callees if not any(f"{ast.unparse(c)}.".startswith(f"{text}.") for text in evaluated)
    )
    return any(
        isinstance(atom, Instance) and _may_drop_out(project, atom) and not _is_the_one(project, atom, call)
        for callee in others
        for atom in project.value(module, callee)
    )


def _may_drop_out(project: Project, layer: Instance) -> bool:
    """Whether it is a layer that mentions dropout, or holds others of the project's."""
    classes = project.call_graph.bases(layer)
    callees = (
        target.node
        for owner in classes
        for node in walk(owner.node)
        if isinstance(node, ast.Call)
        for target in project.call_graph.targets(owner.module, node.func)
    )
    return is_layer(project, layer) and (
        any("dropout" in owner.module.source.segment(owner.node) for owner in classes)
        or any(isinstance(callee, ast.ClassDef) for callee in callees)
    )


def _is_the_one(project: Project, layer: Instance, call: MethodCall) -> bool:
    """Whether it is the receiver under another name, since its class is made only once."""
    constructors = [node for node in layer.node.body if getattr(node, "name", None) == "__init__"]
    return _kind(project, call) == {layer} and [
        len(project.call_graph.calls_of(c)) for c in constructors
    ] == [1]


def _has_stray_layer(project: Project, module: Module) -> bool:
    """Whether a layer makes another that its train() and eval() do not visibly reach."""
    for node in module.source.nodes(ast.Call):
        owner = project.call_graph.class_around(module, node)
        if owner is None or not is_layer(project, owner):
            continue
        made = project.call_graph.targets(module, node.func)
        if any(
            isinstance(t.node, ast.ClassDef) and _may_drop_out(project, Instance(t.module, t.node))
            for t in made
        ):
            if not _is_registered(module, node):
                return True
    return False


def _is_registered(module: Module, node: ast.expr, depth: int = 0) -> bool:
    for parent in module.source.ancestors(node):
        if isinstance(parent, ast.Call) and ast.unparse(parent.func).rpartition(".")[2] in _REGISTERS:
            return True
        if isinstance(parent, ast.stmt):
            break
    match module.source.parents[node]:
        case ast.Assign(targets=[ast.Attribute()]):
            return True
        case ast.Assign(targets=[ast.Name() as name]) if depth < 2:
            return any(_is_registered(module, use, depth + 1) for use in module.scopes.uses.get(name, ()))
        case ast.Call(func=ast.Attribute(attr="append", value=ast.Name() as holder)) if depth < 2:
            bindings = module.scopes.reaching.get(holder, ())
            uses = (use for binding in bindings for use in module.scopes.uses.get(binding, ()))
            return any(use is not holder and _is_registered(module, use, 2) for use in uses)
    return False


@dataclass
class LostGradients:
    """What 1.x computed without gradients, and 2.x would train on."""

    # eval() calls that are still in force at a backward()
    switches: dict[ast.Call, None] = field(default_factory=dict)
    # Results of layers in evaluation mode, which are used once training is on again
    results: dict[ast.Assign, None] = field(default_factory=dict)


@dataclass(frozen=True)
class _Evaluating:
    since: ast.Call
    # An `if` decided it, and a later `if` may well test the opposite.
    is_conditional: bool = False


@per_program
def lost_gradients(project: Project, modules: list[Module]) -> LostGradients:
    walk = _Walk(project)
    if any(is_backward(project, call) for call in method_calls(modules, "backward")):
        evaluating = {call.module for call in method_calls(modules, "eval")}
        for module in (m for m in modules if not evaluating.isdisjoint(project.modules.closure(m))):
            for body in [module.source.tree.body, *(f.body for f in module.source.nodes(ast.FunctionDef))]:
                walk.block(module, body, None, 0)
    return walk.lost


class _Walk:
    """Follows the process-wide mode through statements and calls, in the order in which they run."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.lost = LostGradients()
        self._after: dict[tuple[ast.AST, _Evaluating | None], _Evaluating | None] = {}

    def block(
        self, module: Module, body: list[ast.stmt], mode: _Evaluating | None, depth: int
    ) -> _Evaluating | None:
        computed: list[ast.Assign] = []
        for statement in body:
            before, mode = mode, self._statement(module, statement, mode, depth)
            if (
                before
                and mode
                and isinstance(statement, ast.Assign)
                and self._runs_layer(module, statement.value)
            ):
                computed.append(statement)
            elif before and not mode:
                used = (a for a in computed if _is_computed_with_after(self.project, module, a, statement))
                self.lost.results.update(dict.fromkeys(used))
                computed = []
        return mode

    def _runs_layer(self, module: Module, value: ast.expr) -> bool:
        calls = [node for node in walk(value) if isinstance(node, ast.Call)]
        if any(as_method_call(module, node, "numpy", "detach") for node in calls):
            return False
        return any(
            is_layer(self.project, atom) for node in calls for atom in self.project.value(module, node.func)
        )

    def _statement(
        self, module: Module, node: ast.stmt, mode: _Evaluating | None, depth: int
    ) -> _Evaluating | None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return mode
            case ast.If():
                return self._branches(module, node, mode, depth)
            case ast.For() | ast.While():
                return self.block(module, node.body, self.block(module, node.body, mode, depth), depth)
            case ast.Try():
                return self.block(module, node.body + node.orelse + node.finalbody, mode, depth)
            case ast.With():
                # A guard starts in training mode, and no_grad puts the earlier mode back.
                text = " ".join(ast.unparse(item.context_expr) for item in node.items)
                after = self.block(module, node.body, None if "guard(" in text else mode, depth)
                return mode if "guard" in text or "no_grad" in text else after
        for call in reversed([part for part in walk(node) if isinstance(part, ast.Call)]):
            mode = self._call(module, call, mode, depth)
        return mode

    def _branches(
        self, module: Module, node: ast.If, mode: _Evaluating | None, depth: int
    ) -> _Evaluating | None:
        inside = None if mode and mode.is_conditional else mode
        branches = [(body, self.block(module, body, inside, depth)) for body in (node.body, node.orelse)]
        ends = [end for body, end in branches if not _leaves(body)]
        if all(ends):
            return ends[0] if ends else None
        since = next(filter(None, ends), mode)
        if inside or since is None or method_calls_in(module, node, "train"):
            return None
        return _Evaluating(since.since, is_conditional=True)

    def _call(
        self, module: Module, node: ast.Call, mode: _Evaluating | None, depth: int
    ) -> _Evaluating | None:
        call = as_method_call(module, node, "train", "eval", "backward")
        if call and call.method.attr == "backward":
            if mode and is_backward(self.project, call):
                self.lost.switches[mode.since] = None
        elif call and is_mode_switch(self.project, call):
            return _Evaluating(node) if call.method.attr == "eval" else None
        targets = list(self.project.call_graph.called_functions(module, node))
        if len(targets) == 1 and depth < _DEEPEST_CALL:
            return self._function(targets[0], mode, depth)
        return None if call and call.method.attr == "train" else mode

    def _function(self, target: Defined, mode: _Evaluating | None, depth: int) -> _Evaluating | None:
        assert isinstance(target.node, ast.FunctionDef)
        if any("no_grad" in ast.unparse(decorator) for decorator in target.node.decorator_list):
            return mode
        if (target.node, mode) not in self._after:
            self._after[target.node, mode] = self.block(target.module, target.node.body, mode, depth + 1)
        return self._after[target.node, mode]


def _leaves(body: list[ast.stmt]) -> bool:
    if not body:
        return False
    exits = isinstance(body[-1], ast.Expr) and "exit(" in ast.unparse(body[-1])
    return exits or isinstance(body[-1], ast.Return | ast.Raise | ast.Break)


def _is_computed_with_after(
    project: Project, module: Module, assignment: ast.Assign, switch: ast.stmt
) -> bool:
    """Whether a later backward() in the same block can reach the assigned tensor."""
    rest = [statement for statement in module.source.block(switch) if statement.lineno > switch.lineno]
    calls = (as_method_call(module, node, "backward") for statement in rest for node in walk(statement))
    if not any(call and is_backward(project, call) for call in calls):
        return False
    names = [node for target in assignment.targets for node in walk(target) if isinstance(node, ast.Name)]
    uses = (use for name in names for use in module.scopes.uses.get(name, ()))
    return any(
        getattr(module.source.parents[use], "attr", None) not in ("numpy", "detach", "shape") for use in uses
    )
