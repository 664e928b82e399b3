"""The training loop: gradients that 1.x overwrote, kept, or never computed."""

import ast
from functools import partial

from ...analysis.dygraph.evaluation import evaluations_that_matter, switches_gradients
from ...analysis.dygraph.gradients import backwards, may_add_up, optimizers_in
from ...analysis.dygraph.lineage import is_parameter, origins
from ...analysis.dygraph.name_scopes import is_before_1_7
from ...analysis.dygraph.objects import MethodCall, is_paddle_method, method_calls, method_calls_in
from ...analysis.dygraph.training_mode import is_mode_switch
from ...analysis.modules import Module
from ...analysis.project import Project
from ...engine.call_edits import drop_argument, method_to_helper
from ...engine.rewrite import Rewrite
from ...syntax.binder import passed_in_sight
from ...syntax.code import is_plain

_ADDS_UP = "backward() overwrote gradients in 1.x, and now adds to them. Clear them before this line."
_UNSURE_VERSION = (
    "this program holds 2.x code. If it ran on 1.x, backward() overwrote gradients, and they must now "
    "be cleared before this line. If it ran on 2.0 or later, nothing changes."
)
_EVAL_STAYS = (
    "in 1.x this eval() turned gradients off for every layer until the next train(), and a backward() "
    "reaches what is computed in between. In 2.x that trains. Put it under `with paddle.no_grad():`."
)


def run(rewrite: Rewrite) -> None:
    own = [call for call in backwards(rewrite.project, rewrite.module) if call.module is rewrite.module]
    for call in own:
        if strategy := passed_in_sight(call.node, "backward_strategy"):
            drop_argument(rewrite, call.node, strategy)
    _clear_what_is_read(rewrite, own)
    if not is_before_1_7(rewrite.project, rewrite.module):
        _mode_switches(rewrite)


def overwrite(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    # Before 1.7, the helper layers see to it for every parameter.
    if is_before_1_7(project, module) or not (exposed := may_add_up(project, module)):
        return
    companions = list(project.modes.companions(module))
    lists = _parameter_lists(project, companions)
    if any(map(project.modes.is_written_for_2, companions)):
        advice = _UNSURE_VERSION
    elif not lists and any(method_calls(companions, "minimize", "apply_gradients")):
        advice = _ADDS_UP
    else:
        for parameters in (node for node in lists if node in rewrite.source.parents):
            rewrite.wrap(parameters, "fluid_compat.overwrite_gradients(x)")
        return
    for call in exposed:
        if call.module is module:
            rewrite.todo(call.node, advice)


def _parameter_lists(project: Project, modules: list[Module]) -> list[ast.expr]:
    """What optimizers are given, also where their class is the project's own or is chosen at run time."""
    found = [call.arguments["parameter_list"].value for call in optimizers_in(project, modules)]
    for module in modules:
        for keyword in module.source.nodes(ast.keyword):
            call = module.source.parents[keyword]
            if (
                keyword.arg == "parameter_list"
                and isinstance(call, ast.Call)
                and not project.bind(module, call)
            ):
                is_update = getattr(call.func, "attr", None) in ("minimize", "backward")
                # A function of the project that only hands them on has its optimizer in sight.
                is_handed_on = any(
                    isinstance(t.node, ast.FunctionDef) for t in project.call_graph.targets(module, call.func)
                )
                found += [keyword.value] * (not is_update and not (is_handed_on and found))
    return found


def _clear_what_is_read(rewrite: Rewrite, backwards: list[MethodCall]) -> None:
    reads = [
        c
        for c in method_calls([rewrite.module], "gradient")
        if not c.node.args and is_paddle_method(rewrite.project, c)
    ]
    stale = {(_stale_after(rewrite, read, backwards), read.receiver_text): None for read in reads}
    for backward, tensor in stale:
        if backward:
            rewrite.editor.insert_before(_statement(backward), partial(list, [f"{tensor}.clear_gradient()"]))


def _mode_switches(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    for call in method_calls([module], "train", "eval"):
        if switches_gradients(project, module):
            if is_mode_switch(project, call):
                method_to_helper(rewrite, call, f"{call.method.attr}_mode")
        elif call.node in evaluations_that_matter(project, module):
            rewrite.todo(call.node, _EVAL_STAYS)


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
    project = rewrite.project
    is_input = not is_parameter(project, origins(project, module, read.receiver))
    around = function or source.tree
    clears = method_calls_in(module, around, "clear_gradient", *([] if is_input else ["clear_gradients"]))
    if clears or (not is_input and optimizers_in(project, list(project.modes.companions(module)))):
        return None
    if is_made_later or not is_plain(read.receiver):
        rewrite.todo(last.node, _ADDS_UP)
        return None
    return last
