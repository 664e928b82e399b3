"""Integers beside floats, or of two widths. A graph cast the right operand, as 2.6 does. Paddle 3 raises."""

import ast
from itertools import product

from ..analysis.values import Tensor, is_tensor, tensors
from ..engine.rewrite import Rewrite
from ..syntax.code import Code
from .operators import _SYMBOLS, _is_no_number, _is_whole_number, arithmetic_in, replace_with_helper


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    if not project.names.references(module) or project.versions.of(module).is_2:
        return
    operations: list[tuple[ast.expr | ast.AugAssign, ast.expr, ast.AST, ast.expr]]
    operations = [(node, left, node.op, right) for node, left, right in arithmetic_in(rewrite.source)]
    tests = (test for test in rewrite.source.nodes(ast.Compare) if len(test.ops) == 1)
    operations += ((test, test.left, test.ops[0], test.comparators[0]) for test in tests)
    # What has become a helper's call casts already. Inner operators go first, since outer ones wrap them.
    left_alone = [parts for parts in operations if not rewrite.editor.is_replaced(parts[0])]
    for node, left, operator, right in sorted(left_alone, key=lambda p: len(rewrite.source.segment(p[0]))):
        is_plain = any(_is_no_number(side) or _is_whole_number(side) for side in (left, right))
        if type(operator) in _SYMBOLS and not is_plain:
            _cast(rewrite, node, left, _SYMBOLS[type(operator)], right)


def _cast(
    rewrite: Rewrite, node: ast.expr | ast.AugAssign, left: ast.expr, symbol: str, right: ast.expr
) -> None:
    project, module = rewrite.project, rewrite.module
    y = project.value(module, right)
    x = project.value(module, left) if tensors(y) else y
    pairs = [_differ(*pair) for pair in product(tensors(x), tensors(y))]
    if not any(pairs) or project.modes.is_only_eager(module, node):
        return
    dtypes = {tensor.dtype for tensor in tensors(x)}
    are_tensors = is_tensor(x) and is_tensor(y)
    if are_tensors and len(dtypes) == 1 and dtypes.isdisjoint((None, "float")):
        rewrite.wrap(right, f"x.astype({dtypes.pop()!r})")
    elif are_tensors and isinstance(left, ast.Name):
        rewrite.editor.wrap(right, lambda code: Code(f"{code.as_atom}.astype({left.id}.dtype)"))
    else:
        quote = rewrite.source.quote_at(node)
        replace_with_helper(rewrite, node, left, right, "operate", quote + symbol + quote)


def _differ(left: Tensor, right: Tensor) -> bool:
    is_known = left.dtype is not None and right.dtype is not None
    return is_known and left.dtype != right.dtype and not (left.is_float and right.is_float)
