"""Integers beside floats, or of two widths. A graph cast the right operand, as 2.6 does. Paddle 3 raises."""

import ast
from itertools import product

from ..analysis.demands import KEEP_THE_TYPE
from ..analysis.values import Tensor, is_number, is_tensor, tensors
from ..engine.rewrite import Rewrite
from ..syntax.code import Code
from .operators import SYMBOLS, arithmetic_in, is_no_number, is_whole_number, replace_with_helper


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
        is_plain = any(is_no_number(side) or is_whole_number(side) for side in (left, right))
        if type(operator) in SYMBOLS and not is_plain:
            _cast(rewrite, node, left, operator, right)


def _cast(
    rewrite: Rewrite, node: ast.expr | ast.AugAssign, left: ast.expr, operator: ast.AST, right: ast.expr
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
    elif are_tensors and (name := _variable_of_its_type(rewrite, left)):
        rewrite.editor.wrap(right, lambda code: Code(f"{code.as_atom}.astype({name}.dtype)"))
    else:
        replace_with_helper(rewrite, node, left, right, "operate", operator)


def _variable_of_its_type(rewrite: Rewrite, node: ast.expr | None) -> str | None:
    """The `a` of `1 - a * b` and of `reduce_sum(a)`."""
    project, module = rewrite.project, rewrite.module
    if isinstance(node, ast.BinOp):
        is_reflected = is_number(project.value(module, node.left))
        return _variable_of_its_type(rewrite, node.right if is_reflected else node.left)
    if node and (call := project.bind(module, node)) and KEEP_THE_TYPE.fullmatch(call.api.rpartition(".")[2]):
        return _variable_of_its_type(rewrite, call.written(call.signature.names[0]))
    return node.id if isinstance(node, ast.Name) and is_tensor(project.value(module, node)) else None


def _differ(left: Tensor, right: Tensor) -> bool:
    is_known = left.dtype is not None and right.dtype is not None
    return is_known and left.dtype != right.dtype and not (left.is_float and right.is_float)
