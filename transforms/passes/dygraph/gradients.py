"""The training loop: gradients that 1.x overwrote, kept, or never computed."""

import ast
from functools import partial

from ...analysis.dygraph.gradients import is_backward, remedy
from ...analysis.dygraph.objects import MethodCall, is_paddle_method, method_calls, method_calls_in
from ...analysis.dygraph.training_mode import is_mode_switch, lost_gradients, uses_no_grad
from ...engine.call_edits import drop_argument
from ...engine.rewrite import Rewrite
from ...syntax.binder import passed_in_sight
from ...syntax.code import is_plain
from .tensors import is_parameter

_ADDS_UP = "backward() overwrote gradients in 1.x, and now adds to them. Clear them before this line."
_UNSURE_VERSION = (
    "this program holds 2.x code. If it ran on 1.x, backward() overwrote gradients, and they must now "
    "be cleared before this line. If it ran on 2.0 or later, nothing changes."
)
_EVAL_STAYS = (
    "in 1.x this eval() turned gradients off for every layer until the next train(), so the backward() "
    "that follows did nothing. In 2.x it trains. Call train() before it, or remove that step."
)
_EVAL_NOTE = (
    "eval() no longer turns gradients off. The results are the same, and evaluation takes less memory "
    "under `with paddle.no_grad():`."
)
_EVAL_RESULT = (
    "after eval(), 1.x computed this without gradients, and 2.x does not. "
    "Put it under `with paddle.no_grad():`, or the backward() below reaches through it."
)


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    backwards = [call for call in method_calls([module], "backward") if is_backward(project, call)]
    for call in backwards:
        if strategy := passed_in_sight(call.node, "backward_strategy"):
            drop_argument(rewrite, call.node, strategy)
    _overwrite(rewrite, backwards)
    reads = [
        c for c in method_calls([module], "gradient") if not c.node.args and is_paddle_method(project, c)
    ]
    stale = {(_stale_after(rewrite, read, backwards), read.receiver_text): None for read in reads}
    for backward, tensor in stale:
        if backward:
            rewrite.editor.insert_before(_statement(backward), partial(list, [f"{tensor}.clear_gradient()"]))
    for call in [] if uses_no_grad(project, module) else method_calls([module], "eval"):
        if is_mode_switch(project, call):
            rewrite.note(call.node, _EVAL_NOTE)
    lost = lost_gradients(project, module)
    for node in [*lost.switches, *lost.results]:
        if node in rewrite.source.parents:
            rewrite.todo(node, _EVAL_STAYS if node in lost.switches else _EVAL_RESULT)


def _overwrite(rewrite: Rewrite, backwards: list[MethodCall]) -> None:
    project, module = rewrite.project, rewrite.module
    if not backwards and not project.names.references(module):
        return
    found, companions = remedy(project, module), project.modes.companions(module)
    is_unsure = any(map(project.modes.is_written_for_2, companions))
    updates = any(method_calls(list(companions), "minimize", "apply_gradients"))
    for call in backwards:
        if call.node not in found.clear_before and call.node not in found.unpaired:
            continue
        if is_unsure:
            rewrite.todo(call.node, _UNSURE_VERSION)
        elif call.node in found.clear_before:
            lines = [f"{optimizer}.clear_grad()" for optimizer in found.clear_before[call.node]]
            rewrite.editor.insert_before(_statement(call), partial(list, lines))
        elif updates and not found.optimizers:
            rewrite.todo(call.node, _ADDS_UP)
    for optimizer in found.optimizers if found.unpaired and not is_unsure else []:
        if optimizer.module is module and (parameters := optimizer.written("parameter_list")):
            rewrite.wrap(parameters, "fluid_compat.overwrite_gradients(x)")


def _statement(call: MethodCall) -> ast.stmt:
    statement = call.module.source.statement(call.node)
    assert isinstance(statement, ast.stmt)
    return statement


def _stale_after(rewrite: Rewrite, read: MethodCall, backwards: list[MethodCall]) -> MethodCall | None:
    """The backward() before which this gradient must be cleared, where no optimizer sees to that."""
    module, source = rewrite.module, rewrite.source
    function = module.function_of(read.node)
    earlier = [
        b for b in backwards if module.function_of(b.node) is function and b.node.lineno <= read.node.lineno
    ]
    root = next((node for node in ast.walk(read.receiver) if isinstance(node, ast.Name)), None)
    if not earlier or root is None:
        return None
    last, bindings = earlier[-1], module.scopes.reaching.get(root, ())
    made_at = max((getattr(binding, "lineno", 0) for binding in bindings), default=0)
    is_made_later = made_at > last.node.lineno
    loops = [a for a in source.ancestors(last.node) if isinstance(a, ast.For | ast.While)]
    repeats = any(is_made_later or loop.lineno > made_at for loop in loops)
    if not repeats and sum(is_made_later or b.node.lineno > made_at for b in earlier) < 2:
        return None
    is_input = isinstance(read.receiver, ast.Name) and not is_parameter(rewrite, read.receiver)
    around = function or source.tree
    clears = method_calls_in(module, around, "clear_gradient", *([] if is_input else ["clear_gradients"]))
    if clears or (not is_input and remedy(rewrite.project, module).optimizers):
        return None
    if is_made_later or not is_plain(read.receiver):
        rewrite.todo(last.node, _ADDS_UP)
        return None
    return last
