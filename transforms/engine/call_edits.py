"""Edits to a call that keep the layout of its arguments."""

import ast
from collections.abc import Callable
from functools import partial

from ..analysis.dygraph.objects import MethodCall
from ..syntax.binder import written_arguments
from ..syntax.code import Code, literal_code
from ..syntax.editor import Editor
from ..syntax.layout import Item, Layout
from .rewrite import Rewrite


def argument_items(editor: Editor, call: ast.Call, *without: ast.expr) -> list[Item]:
    """As they have become."""
    items = []
    for index, argument in enumerate(written_arguments(call)):
        value = argument.value if isinstance(argument, ast.keyword | ast.Starred) else argument
        keyword = getattr(argument, "arg", None)
        stars = "" if keyword or value is argument else "**" if isinstance(argument, ast.keyword) else "*"
        if value not in without:
            items.append(Item(keyword, stars + editor.code(value).as_argument, index, not stars))
    return items


def add_keywords(rewrite: Rewrite, call: ast.Call, **texts: str) -> None:
    _write_anew(
        rewrite,
        call,
        lambda: [*argument_items(rewrite.editor, call), *(Item(*pair) for pair in texts.items())],
    )


def drop_argument(rewrite: Rewrite, call: ast.Call, value: ast.expr) -> None:
    _write_anew(rewrite, call, lambda: argument_items(rewrite.editor, call, value))


def _write_anew(rewrite: Rewrite, call: ast.Call, items: Callable[[], list[Item]]) -> None:
    editor, layout = rewrite.editor, partial(Layout, rewrite.source, call)
    editor.replace(call, lambda: Code(layout().write(editor.code(call.func).as_atom, items())))


def method_to_helper(rewrite: Rewrite, call: MethodCall, helper: str, *first: str) -> None:
    """`receiver.method(arguments)` becomes `helper(receiver, *first, arguments)`."""

    def render() -> Code:
        items = [
            Item(None, rewrite.editor.code(call.receiver).as_argument),
            *(Item(None, text) for text in first),
            *argument_items(rewrite.editor, call.node),
        ]
        callee = rewrite.spell(call.node, f"fluid_compat.{helper}")
        return Code(Layout(rewrite.source, call.node).write(callee, items))

    rewrite.editor.replace(call.node, render)


def rename_method(rewrite: Rewrite, method: ast.Attribute, name: str) -> None:
    end = rewrite.source.end(method)
    rewrite.editor.replace_text(end - len(method.attr), end, name)


def replace_string(rewrite: Rewrite, string: ast.Constant, text: str) -> None:
    rewrite.editor.replace(string, partial(literal_code, text, rewrite.source.segment(string)[-1]))


def rename_keywords(rewrite: Rewrite, call: ast.Call, **new_names: str) -> None:
    for keyword in call.keywords:
        if keyword.arg in new_names:
            start = rewrite.source.start(keyword)
            rewrite.editor.replace_text(start, start + len(keyword.arg), new_names[keyword.arg])
