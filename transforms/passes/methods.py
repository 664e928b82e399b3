"""Methods and attributes of 1.x objects that 2.x renamed or removed."""

import ast
from collections.abc import Callable

from ..analysis.values import Made
from ..rewrite import Rewrite
from ..rules.programs import ONE_DEVICE_NOTE
from ..signatures import FLUID, OLD
from ..syntax.binder import BindError
from ..syntax.code import Code, is_effect_free
from ..syntax.layout import Item, Layout

LOADER_METHODS = {
    "decorate_tensor_provider": "set_batch_generator",
    "decorate_batch_generator": "set_batch_generator",
    "decorate_paddle_reader": "set_sample_list_generator",
    "decorate_sample_list_generator": "set_sample_list_generator",
    "decorate_sample_generator": "set_sample_generator",
}
_PREDICTOR_METHODS = {
    "get_input_tensor": "get_input_handle",
    "get_output_tensor": "get_output_handle",
    "zero_copy_run": "run",
}
_RATE_BY_NAME = r"""["']learning_rate_\d+["']"""
_COMPILED_PROGRAM = f"{FLUID}.CompiledProgram"


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    if not project.apis_near(module):
        return
    for method in rewrite.source.nodes(ast.Attribute):
        if method.attr not in _HANDLERS and method.attr != "use_cuda":
            continue
        parent = rewrite.source.parents[method]
        if method.attr == "use_cuda" and isinstance(parent, ast.Assign) and parent.targets == [method]:
            if Made(f"{FLUID}.ExecutionStrategy") in project.value(module, method.value):
                rewrite.editor.remove(parent)
        handler = _HANDLERS.get(method.attr)
        if (
            handler
            and isinstance(parent, ast.Call)
            and parent.func is method
            and method not in rewrite.claimed
        ):
            made_by_paddle = any(isinstance(atom, Made) for atom in project.value(module, method.value))
            if made_by_paddle or not project.callers.targets(module, method):
                handler(rewrite, parent, method)


def rename_method(rewrite: Rewrite, method: ast.Attribute, name: str) -> None:
    end = rewrite.source.end(method)
    rewrite.editor.replace_text(end - len(method.attr), end, name)


def rename_keywords(rewrite: Rewrite, call: ast.Call, **new_names: str) -> None:
    for keyword in call.keywords:
        if keyword.arg in new_names:
            start = rewrite.source.start(keyword)
            rewrite.editor.replace_text(start, start + len(keyword.arg), new_names[keyword.arg])


def _loader_method(rewrite: Rewrite, call: ast.Call, method: ast.Attribute) -> None:
    rename_method(rewrite, method, LOADER_METHODS[method.attr])
    rename_keywords(rewrite, call, sample_generator="reader", paddle_reader="reader", func="reader")


def _predictor_method(rewrite: Rewrite, call: ast.Call, method: ast.Attribute) -> None:
    if f"{FLUID}.core.create_paddle_predictor" in rewrite.project.apis_near(rewrite.module):
        rename_method(rewrite, method, _PREDICTOR_METHODS[method.attr])


def _minimize(rewrite: Rewrite, call: ast.Call, method: ast.Attribute) -> None:
    rename_keywords(rewrite, call, parameter_list="parameters")
    if method.attr == "minimize" and rewrite.project.is_spelled_near(rewrite.module, _RATE_BY_NAME):
        _pass_through(rewrite, call, "with_rates_in_shape_one")


def _global_learning_rate(rewrite: Rewrite, call: ast.Call, method: ast.Attribute) -> None:
    _pass_through(rewrite, call, "rate_in_shape_one")


def _pass_through(rewrite: Rewrite, call: ast.Call, helper: str) -> None:
    is_done = getattr(getattr(rewrite.source.parents[call], "func", None), "attr", None) == helper
    if not is_done and not rewrite.project.modes.is_written_for_2(rewrite.module):
        name = f"fluid_compat.{helper}"
        rewrite.editor.wrap(call, lambda code: Code(f"{rewrite.spell(call, name)}({code.text})"))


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


_HANDLERS: dict[str, Callable[[Rewrite, ast.Call, ast.Attribute], None]] = {
    **dict.fromkeys(LOADER_METHODS, _loader_method),
    **dict.fromkeys(_PREDICTOR_METHODS, _predictor_method),
    "minimize": _minimize,
    "backward": _minimize,
    "_global_learning_rate": _global_learning_rate,
    "run": _run,
    "with_data_parallel": _with_data_parallel,
}
