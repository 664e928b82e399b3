"""Calls of gradient() that would see something else in 2.x, where no optimizer's clearing covers them."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from ...syntax.binder import literal
from ...syntax.code import is_plain
from ...syntax.source import walk
from ..modules import Module
from ..project import Project
from .gradients import holds, optimizers_in, parameter_owners, runs_backward
from .lineage import is_parameter, origins
from .objects import MethodCall, is_paddle_method, method_calls, method_calls_in, per_program


class StaleRead(NamedTuple):
    """`backward` would add to an earlier gradient. `tensor` is None where it has no name at that place."""

    backward: ast.Call
    tensor: str | None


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
        if _follows_another(module, bindings, earlier) and not _is_cleared(project, read, has_name):
            yield StaleRead(last, read.receiver_text if has_name else None)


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


def _is_cleared(project: Project, read: MethodCall, has_name: bool) -> bool:
    module = read.module
    around = module.function_of(read.node) or module.source.tree
    if any(c.receiver_text == read.receiver_text for c in method_calls_in(module, around, "clear_gradient")):
        return True
    if not is_parameter(project, origins(project, module, read.receiver)):
        return False
    cleared = [call.receiver for call in method_calls_in(module, around, "clear_gradients")]
    optimizers = optimizers_in(project, list(project.modes.companions(module)))
    if not has_name:
        return bool(cleared or optimizers)
    # What an optimizer updates is cleared, or else overwritten.
    updated = [owner for call in optimizers for home, owner in parameter_owners(call) if home is module]
    return any(layer and holds(layer, read.receiver) for layer in (*cleared, *updated))


def reads_of_untrainable(project: Project, module: Module) -> list[MethodCall]:
    """1.x worked out the gradient of a parameter that was declared with `trainable=False`."""
    return [
        read
        for read in gradient_reads(project, module)
        if _declares_untrainable(project, module)
        and is_parameter(project, origins(project, module, read.receiver))
    ]


@per_program
def _declares_untrainable(project: Project, modules: list[Module]) -> bool:
    keywords = (keyword for module in modules for keyword in module.source.nodes(ast.keyword))
    return any(keyword.arg == "trainable" and literal(keyword.value) is False for keyword in keywords)
