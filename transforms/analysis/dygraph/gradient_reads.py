"""Calls of gradient() that would see something else in 2.x, where no optimizer's clearing covers them."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from ...syntax.binder import argument_values, literal
from ...syntax.code import is_plain
from ...syntax.source import walk
from ..modules import Module
from ..project import Project
from .aliasing import flagged_origins
from .gradient_flags import separates_flags
from .gradients import holds, optimizers_in, parameter_owners, runs_backward
from .lineage import Place, is_parameter, makes_parameter, origins
from .objects import MethodCall, is_paddle_method, method_calls, method_calls_in, per_program

_BRANCHES = (ast.If, ast.IfExp, ast.BoolOp, ast.Try)


class StaleRead(NamedTuple):
    """`backward` would add to an earlier gradient. `tensor` is None where it has no name at that place."""

    backward: ast.Call
    tensor: str | None
    may_be_none: bool


def gradient_reads(project: Project, module: Module) -> list[MethodCall]:
    calls = method_calls([module], "gradient")
    return [call for call in calls if not call.node.args and is_paddle_method(project, call)]


def stale_reads(project: Project, module: Module) -> Iterator[StaleRead]:
    for read in gradient_reads(project, module):
        earlier = [
            call
            for call in module.nodes_in(module.function_of(read.node), ast.Call)
            if call.lineno <= read.node.lineno
            and call is not read.node
            and runs_backward(project, module, call)
        ]
        root = next((node for node in walk(read.receiver) if isinstance(node, ast.Name)), None)
        if not earlier or root is None:
            continue
        last, bindings = earlier[-1], module.scopes.reaching.get(root, ())
        has_name = is_plain(read.receiver) and all(getattr(b, "lineno", 0) <= last.lineno for b in bindings)
        if _follows_another(module, bindings, earlier) and not _starts_from_zero(project, read, has_name):
            branches = {outer for outer in module.source.ancestors(read.node) if isinstance(outer, _BRANCHES)}
            is_guarded = not branches.issubset(module.source.ancestors(last))
            yield StaleRead(last, read.receiver_text if has_name else None, is_guarded)


def _follows_another(module: Module, bindings: tuple[ast.AST, ...], backwards: list[ast.Call]) -> bool:
    """Whether the tensor can be older than a backward() before the last of these."""
    last, function = backwards[-1], module.function_of(backwards[-1])
    made_at = max((getattr(binding, "lineno", 0) for binding in bindings), default=0)
    if function and any(isinstance(b, ast.arg) or module.function_of(b) is not function for b in bindings):
        return True
    made_at = 0 if made_at > last.lineno else made_at  # A later variable only picks an older tensor.
    loops = (outer for outer in module.source.ancestors(last) if isinstance(outer, ast.For | ast.While))
    statements = {module.source.statement(call) for call in backwards if call.lineno > made_at}
    return len(statements) > 1 or any(loop.lineno > made_at for loop in loops)


def _starts_from_zero(project: Project, read: MethodCall, has_name: bool) -> bool:
    module = read.module
    around = module.function_of(read.node) or module.source.tree
    if any(c.receiver_text == read.receiver_text for c in method_calls_in(module, around, "clear_gradient")):
        return True
    if not is_parameter(project, places := origins(project, module, read.receiver)):
        # A field is a new result in each step, unless it is an input that asks for its gradient.
        is_input = not flagged_origins(project, module).isdisjoint(place.node for place in places)
        return isinstance(read.receiver, ast.Attribute) and not is_input
    cleared = [call.receiver for call in method_calls_in(module, around, "clear_gradients")]
    optimizers = optimizers_in(project, list(project.modes.companions(module)))
    if not has_name:
        return bool(cleared or optimizers)
    # What an optimizer updates is cleared, or else overwritten.
    updated = [owner for call in optimizers for home, owner in parameter_owners(call) if home is module]
    updated += [item for call in optimizers for item in getattr(call.written("parameter_list"), "elts", ())]
    return any(layer and holds(layer, read.receiver) for layer in (*cleared, *updated))


def reads_of_untrainable(project: Project, module: Module) -> list[MethodCall]:
    """1.x worked out the gradient of a parameter that was declared with `trainable=False`."""
    reads = gradient_reads(project, module)
    # A parameter whose flags are set gets a gradient again.
    if not reads or not _untrainable_attrs(project, module) or separates_flags(project, module):
        return []
    return [
        read
        for read in reads
        if any(_may_be_untrainable(project, place) for place in origins(project, module, read.receiver))
    ]


def _may_be_untrainable(project: Project, place: Place) -> bool:
    if not makes_parameter(project, place):
        return False
    if place.depth:
        return True  # It is any of a layer's parameters.
    maker = place.node.value if isinstance(place.node, ast.Attribute) else place.node
    calls = [(m, node) for m, node, _ in origins(project, place.module, maker) if isinstance(node, ast.Call)]
    given = (
        p.node for m, call in calls for value in argument_values(call) for p in origins(project, m, value)
    )
    return not _untrainable_attrs(project, place.module).isdisjoint(given)


@per_program
def _untrainable_attrs(project: Project, modules: list[Module]) -> set[ast.AST]:
    return {
        module.source.parents[keyword]
        for module in modules
        for keyword in module.source.nodes(ast.keyword)
        if keyword.arg == "trainable" and literal(keyword.value) is False
    }
