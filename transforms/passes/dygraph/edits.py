"""Edits that several parts of the dygraph pass make."""

import ast

from ...analysis.eager import MethodCall
from ...rewrite import Rewrite
from ...syntax.binder import written_arguments
from ...syntax.code import Code
from ...syntax.layout import Item, Layout


def _items(rewrite: Rewrite, call: ast.Call, without: ast.expr | None = None) -> list[Item]:
    items = []
    for index, argument in enumerate(written_arguments(call)):
        keyword, value = (
            (argument.arg, argument.value) if isinstance(argument, ast.keyword) else (None, argument)
        )
        if value is not without:
            stars = "**" if isinstance(argument, ast.keyword) and keyword is None else ""
            items.append(Item(keyword, stars + rewrite.editor.code(value).as_argument, index, not stars))
    return items


def drop_argument(rewrite: Rewrite, call: ast.Call, value: ast.expr) -> None:
    def render() -> Code:
        callee = rewrite.editor.code(call.func).as_atom
        return Code(Layout(rewrite.source, call).write(callee, _items(rewrite, call, value)))

    rewrite.editor.replace(call, render)


def method_to_helper(rewrite: Rewrite, call: MethodCall, helper: str) -> None:
    """`receiver.method(arguments)` becomes `helper(receiver, arguments)`."""

    def render() -> Code:
        items = [Item(None, rewrite.editor.code(call.receiver).as_argument), *_items(rewrite, call.node)]
        callee = rewrite.spell(call.node, f"fluid_compat.{helper}")
        return Code(Layout(rewrite.source, call.node).write(callee, items))

    rewrite.editor.replace(call.node, render)


def wrap_in_helper(rewrite: Rewrite, node: ast.expr, helper: str) -> None:
    def wrapped(code: Code) -> Code:
        return Code(f"{rewrite.spell(node, f'fluid_compat.{helper}')}({code.as_argument})")

    rewrite.editor.wrap(node, wrapped)


def argument(call: ast.Call, position: int, keyword: str) -> ast.expr | None:
    if len(call.args) > position:
        return call.args[position]
    return next((written.value for written in call.keywords if written.arg == keyword), None)
