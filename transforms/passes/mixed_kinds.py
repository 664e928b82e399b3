"""Integers beside floats, or of two widths. A graph cast the right operand, as 2.6 does. Paddle 3 raises."""

import ast
from itertools import product, starmap

from ..analysis.demands import KEEP_THE_TYPE
from ..analysis.values import Tensor, is_number, is_tensor, tensors
from ..engine.rewrite import Rewrite
from ..syntax.code import Code
from .operators.operation import Operation, operations_in


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    if not project.names.references(module) or project.versions.of(module).is_2:
        return
    # What has become a helper's call casts already. Inner operators go first, since outer ones wrap them.
    left_alone = [o for o in operations_in(rewrite, (ast.cmpop,)) if not rewrite.editor.is_replaced(o.node)]
    for operation in sorted(left_alone, key=lambda o: len(rewrite.source.segment(o.node))):
        pairs = product(tensors(operation.x), rights) if (rights := tensors(operation.y)) else ()
        if any(starmap(_differ, pairs)) and operation.in_graph:
            _cast(operation)


def _cast(operation: Operation) -> None:
    rewrite, x, right = operation.rewrite, operation.x, operation.right
    dtypes = {tensor.dtype for tensor in tensors(x)}
    are_tensors = is_tensor(x) and is_tensor(operation.y)
    if are_tensors and len(dtypes) == 1 and dtypes.isdisjoint((None, "float")):
        rewrite.wrap(right, f"x.astype({dtypes.pop()!r})")
    elif are_tensors and (name := _variable_of_its_type(rewrite, operation.left)):
        rewrite.editor.wrap(right, lambda code: Code(f"{code.as_atom}.astype({name}.dtype)"))
    else:
        operation.use_helper("operate")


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
