"""In Python 2, `/` rounded down when both sides were integers."""

import ast

from ..analysis.values import Value, kind_of, tensors
from ..engine.rewrite import Rewrite
from .operators import arithmetic_in, replace_with_helper, write_floor_division


def run(rewrite: Rewrite) -> None:
    source = rewrite.source
    futures = [a.name for s in source.nodes(ast.ImportFrom) if s.module == "__future__" for a in s.names]
    if not rewrite.module.was_python2 or "division" in futures:
        return
    for node, left, right in arithmetic_in(source):
        if isinstance(node.op, ast.Div):
            _division(rewrite, node, left, right)


def _is_always(value: Value, *kinds: type) -> bool:
    return bool(value) and all(kind_of(atom) in kinds for atom in value)


def _has_float_in_it(node: ast.expr) -> bool:
    """Arithmetic with a float gives a float, whatever the other numbers are."""
    if isinstance(node, ast.BinOp):
        return _has_float_in_it(node.left) or _has_float_in_it(node.right)
    return isinstance(node, ast.Constant) and isinstance(node.value, float)


def _division(rewrite: Rewrite, node: ast.BinOp | ast.AugAssign, left: ast.expr, right: ast.expr) -> None:
    values = [rewrite.project.value(rewrite.module, side) for side in (left, right)]
    is_float = any(_is_always(value, float) for value in values) or any(map(_has_float_in_it, (left, right)))
    if is_float or any(map(tensors, values)) or rewrite.editor.is_replaced(node):
        return
    if all(_is_always(value, int, bool) for value in values):
        write_floor_division(rewrite, left, right)
    else:
        replace_with_helper(rewrite, node, left, right, "classic_divide")
