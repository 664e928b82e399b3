"""Arrays and tensors of shape [1] that are used as numbers, which NumPy 2.4 and so Paddle 3.3 refuse."""

import ast
import re
from collections.abc import Iterator

from ...analysis.dygraph.fetched import may_be_fetched
from ...analysis.dygraph.objects import MethodCall, as_method_call, method_calls
from ...analysis.values import ARRAY, is_tensor, tensors
from ...engine.rewrite import Rewrite
from ...syntax.binder import keyword_value, literal
from ...syntax.code import Code
from ...syntax.source import called_word

_FIELD = re.compile(r"%[-+ #0]*\d*(?:\.\d+)?([a-zA-Z%])")
_NAMED_NUMBER = re.compile(r"%\((\w+)\)[-+ #0]*\d*(?:\.\d+)?[diefgEFG]")
_LOGS = ("debug", "info", "warn", "warning", "error", "critical")


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    for call in rewrite.source.nodes(ast.Call):
        callee = (len(call.args) == 1 and project.names.external(module, call.func)) or ""
        if callee in ("builtins.float", "builtins.int") or callee.startswith("math."):
            _as_number(rewrite, call.args[0])
    for node in rewrite.source.nodes(ast.BinOp):
        if isinstance(node.op, ast.Mod):
            _formatted(
                rewrite, node.left, node.right.elts if isinstance(node.right, ast.Tuple) else [node.right]
            )
    for log in method_calls([module], *_LOGS):
        if log.node.args:
            _formatted(rewrite, log.node.args[0], log.node.args[1:])
    for statement in rewrite.source.nodes(ast.Assign):
        _stored_in_array(rewrite, statement)


def _formatted(rewrite: Rewrite, template: ast.expr, values: list[ast.expr]) -> None:
    if isinstance(template, ast.Constant) and isinstance(template.value, str):
        kinds = [kind for kind in _FIELD.findall(template.value) if kind != "%"]
        for kind, value in zip(kinds, values, strict=True) if len(kinds) == len(values) else ():
            if kind in "diefgEFG":
                _as_number(rewrite, value)
        for name in set(_NAMED_NUMBER.findall(template.value)) if len(values) == 1 else ():
            for value in _entries(values[0], name):
                _as_number(rewrite, value)


def _entries(table: ast.expr, key: str) -> Iterator[ast.expr]:
    """What a dict that is written out in place holds under this key."""
    if isinstance(table, ast.Dict):
        yield from (
            value
            for name, value in zip(table.keys, table.values, strict=True)
            if name and literal(name) == key
        )
    elif isinstance(table, ast.Call) and called_word(table) == "dict":
        yield from filter(None, [keyword_value(table, key)])


def _stored_in_array(rewrite: Rewrite, statement: ast.Assign) -> None:
    """`losses[step] = loss.numpy()`"""
    project, module = rewrite.project, rewrite.module
    match statement.targets, as_method_call(module, statement.value, "numpy"):
        case [ast.Subscript(value=array)], MethodCall(receiver=tensor):
            found = tensors(project.value(module, tensor))
            if found and all(t.is_single for t in found) and project.value(module, array) >= ARRAY:
                _as_number(rewrite, statement.value)


def rates(rewrite: Rewrite) -> None:
    """current_step_lr() gives a float32, which stays one under NumPy 2, and set_lr takes only a float."""
    for call in method_calls([rewrite.module], "set_lr"):
        if "current_step_lr" in rewrite.project.words_near(rewrite.module).called:
            for rate in (node for node in call.node.args if not isinstance(node, ast.Constant | ast.Starred)):
                rewrite.wrap(rate, "fluid_compat.number(x)")


def _as_number(rewrite: Rewrite, node: ast.expr) -> None:
    project, module = rewrite.project, rewrite.module
    if not project.modes.may_be_eager(module, node) or isinstance(node, ast.Starred):
        return
    if fetch := as_method_call(module, node, "numpy"):
        end = rewrite.source.end(fetch.method)
        rewrite.editor.replace_text(end - len("numpy"), end, "item")
    elif is_tensor(project.value(module, node)):
        rewrite.editor.wrap(node, lambda code: Code(f"{code.as_atom}.item()"))
    elif tensors(project.value(module, node)) or may_be_fetched(project, module, node):
        rewrite.wrap(node, "fluid_compat.number(x)")
