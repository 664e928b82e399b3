"""Applies the rules for methods and fields, and rewrites the calls that run or train a graph."""

import ast

from ..engine.call_edits import method_to_helper, rename_keywords, rename_method
from ..engine.members import Access, MemberRule, calls_paddle
from ..engine.rewrite import Rewrite
from ..rules.programs import ONE_DEVICE_NOTE
from ..signatures import FLUID, OLD
from ..syntax.binder import BindError
from ..syntax.code import Code, is_effect_free
from ..syntax.layout import Item, Layout

_RATE_BY_NAME = r"""["']learning_rate_\d+["']"""
_COMPILED_PROGRAM = f"{FLUID}.CompiledProgram"


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    if not project.apis_near(module):
        return
    patterns = {
        "minimize": _minimize,
        "_global_learning_rate": _global_learning_rate,
        "run": _run,
        "with_data_parallel": _with_data_parallel,
    }
    for node in rewrite.source.nodes(ast.Attribute):
        if node in rewrite.claimed or not (node.attr in rewrite.rules.members or node.attr in patterns):
            continue
        access = Access(project, module, node)
        if rule := next((r for r in rewrite.rules.members.get(node.attr, ()) if r.applies_to(access)), None):
            _apply(rewrite, rule, access)
        if node.attr in patterns and access.call and calls_paddle(access):
            patterns[node.attr](rewrite, access.call.node, node)


def _apply(rewrite: Rewrite, rule: MemberRule, access: Access) -> None:
    node, call, editor, text = access.node, access.call, rewrite.editor, rule.becomes
    if rule.todo:
        rewrite.todo(node, rule.todo)
    elif text == "None":
        if isinstance(statement := rewrite.source.parents[node], ast.Assign) and statement.targets == [node]:
            editor.remove(statement)
    elif text:
        editor.replace(node, lambda: rewrite.write(node, text, x=editor.code(node.value)))
    elif rule.new_name:
        rename_method(rewrite, node, rule.new_name)
    if call and rule.helper:
        method_to_helper(rewrite, call, rule.helper)
    elif call:
        rename_keywords(rewrite, call.node, **rule.keywords)


def _minimize(rewrite: Rewrite, call: ast.Call, method: ast.Attribute) -> None:
    if rewrite.project.is_spelled_near(rewrite.module, _RATE_BY_NAME):
        _pass_through(rewrite, call, "with_rates_in_shape_one")


def _global_learning_rate(rewrite: Rewrite, call: ast.Call, method: ast.Attribute) -> None:
    _pass_through(rewrite, call, "rate_in_shape_one")


def _pass_through(rewrite: Rewrite, call: ast.Call, helper: str) -> None:
    is_done = getattr(getattr(rewrite.source.parents[call], "func", None), "attr", None) == helper
    if not is_done and not rewrite.project.modes.is_written_for_2(rewrite.module):
        rewrite.wrap(call, f"fluid_compat.{helper}(x)")


def _run(rewrite: Rewrite, call: ast.Call, method: ast.Attribute) -> None:
    if any(keyword.arg == "return_merged" for keyword in call.keywords):
        rewrite.todo(
            call, "Executor.run has no `return_merged`: results now come from one device. Remove it."
        )
    feeds = next((keyword.value for keyword in call.keywords if keyword.arg == "feed"), None)
    if isinstance(feeds, ast.List | ast.Tuple) and len(feeds.elts) > 1:
        rewrite.todo(call, "a run now takes one feed, not one for each device. Join them into one batch.")


def _with_data_parallel(rewrite: Rewrite, call: ast.Call, method: ast.Attribute) -> None:
    editor, signature = rewrite.editor, OLD.signature(f"{_COMPILED_PROGRAM}.with_data_parallel")
    assert signature
    try:
        arguments = signature.without_first().bind(call)
    except BindError:
        rewrite.todo(call, "CompiledProgram has no with_data_parallel. On one device, remove the call.")
        return
    rewrite.note(method, ONE_DEVICE_NOTE, _COMPILED_PROGRAM)
    strategy = arguments.pop("build_strategy", None)
    for argument in arguments.values():
        calls = (node for node in ast.walk(argument.value) if isinstance(node, ast.Call))
        if not is_effect_free(argument.value) and not all(_is_paddle_call(rewrite, node) for node in calls):
            rewrite.todo(
                call, "CompiledProgram has no with_data_parallel. Keep what its arguments do, and remove it."
            )
            return
    inner = rewrite.project.bind(rewrite.module, method.value, _COMPILED_PROGRAM)
    if strategy and inner and "build_strategy" not in inner.arguments:
        rewrite.claim(inner.node.func)

        def merged() -> Code:
            program = inner.arguments["program_or_graph"]
            items = [
                Item(None, editor.code(program.value).as_argument, program.index, keeps_brackets=True),
                Item("build_strategy", editor.code(strategy.value).as_argument),
            ]
            callee = rewrite.spell(inner.node.func, "paddle.static.CompiledProgram")
            return Code(Layout(rewrite.source, inner.node).write(callee, items))

        editor.replace(call, merged)
    elif isinstance(statement := rewrite.source.parents[call], ast.Expr) and is_effect_free(method.value):
        editor.remove(statement)
    else:
        editor.replace(call, lambda: editor.code(method.value).standing_alone())


def _is_paddle_call(rewrite: Rewrite, call: ast.Call) -> bool:
    return (rewrite.project.names.external(rewrite.module, call.func) or "").startswith("paddle.")
