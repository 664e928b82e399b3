"""What Python's operators and indexing gave on 1.8.5."""

import ast
from dataclasses import replace
from functools import cache

from .values import (
    ARRAY,
    NO_TENSOR,
    NOTHING,
    UNKNOWN,
    Api,
    Atom,
    Constant,
    Fields,
    Many,
    Plain,
    Tensor,
    Value,
    elements,
    join,
    kind_of,
    one,
    operands,
    tensors,
)

_DTYPES = {"bool", "float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8"}
_DTYPE_SPELLINGS = {"int": "int64", "float": "float64", "double": "float64"}
_ANY_FLOAT = "floating"
LARGEST_INTEGER = 2**63
ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)


def dtypes(value: Value) -> set[str | None]:
    """The types that a `dtype` argument can name: "int64", np.int64, VarType.FP32."""
    found: set[str | None] = set()
    for atom in value:
        spelled = atom.name.rpartition(".")[2] if isinstance(atom, Api) else getattr(atom, "value", None)
        name = str(spelled).lower().replace("fp", "float")
        name = _DTYPE_SPELLINGS.get(name, name)
        found.add(name if name in _DTYPES else "float" if name == _ANY_FLOAT else None)
    return found


def dtype_of(tensor: Tensor) -> Value:
    """Its `dtype` attribute."""
    return one(Api(_ANY_FLOAT if tensor.dtype == "float" else tensor.dtype)) if tensor.dtype else UNKNOWN


def binary(left: Value, operator: ast.operator | ast.cmpop, right: Value) -> Value:
    if isinstance(operator, ast.cmpop) and not isinstance(operator, ORDERINGS):
        return UNKNOWN
    if tensors(left) and not operands(right):
        right -= UNKNOWN
    elif tensors(right) and not operands(left):
        left -= UNKNOWN
    return join(_with_each(atom, operator, right) for atom in left)


@cache
def _with_each(left: Atom, operator: ast.operator | ast.cmpop, right: Value) -> Value:
    """In generic code each side holds dozens of atoms, and the solver asks again whenever one is added."""
    return join(_binary(left, operator, atom) for atom in right)


def forget_results() -> None:
    """The cache would keep a project's syntax trees alive."""
    _with_each.cache_clear()


def _binary(left: Atom, operator: ast.operator | ast.cmpop, right: Atom) -> Value:
    kinds = kind_of(left), kind_of(right)
    if type(None) in kinds and not isinstance(operator, ast.cmpop):
        return NOTHING
    if kinds[0] is str:
        if isinstance(left, Constant) and isinstance(right, Constant) and isinstance(operator, ast.Add):
            return one(Constant(f"{left.value}{right.value}", str))
        return one(Plain(str))
    if isinstance(left, Fields | Many):
        return one(
            Many(elements(one(left)) | (elements(one(right)) if isinstance(operator, ast.Add) else NOTHING))
        )
    if isinstance(left, Tensor) or isinstance(right, Tensor):
        result = combined(left, right)
        keeps_sign = not isinstance(operator, ast.Sub) and _is_count(left) and _is_count(right)
        dtype = result.dtype or ("float" if takes_only_floats(operator, left, right) else None)
        dtype = "bool" if isinstance(operator, ast.cmpop) else dtype
        is_ready = dtype == result.dtype and not keeps_sign
        return one(result if is_ready else replace(result, dtype=dtype, counts=keeps_sign))
    if (left in ARRAY and (right in ARRAY or kinds[1])) or (kinds[0] and right in ARRAY):
        return ARRAY
    if kinds[0] in (int, float) and kinds[1] in (int, float) and isinstance(operator, ast.operator):
        return one(Plain(float if float in kinds or isinstance(operator, ast.Div) else int))
    return UNKNOWN | one(NO_TENSOR) if NO_TENSOR in (left, right) and all(kinds) else UNKNOWN


def takes_only_floats(operator: ast.operator | ast.cmpop, *sides: Atom) -> bool:
    """1.x refused to add a fraction to an integer tensor, or to multiply one by it."""
    numbers = [side.value for side in sides if isinstance(side, Constant)]
    is_fraction = any(
        isinstance(n, float) and not (n.is_integer() and abs(n) < LARGEST_INTEGER) for n in numbers
    )
    return is_fraction and isinstance(operator, ast.Add | ast.Sub | ast.Mult)


def _is_count(atom: Atom) -> bool:
    if isinstance(atom, Constant):
        return isinstance(atom.value, int) and atom.value >= 0
    return isinstance(atom, Tensor) and atom.counts


def combined(left: Atom, right: Atom) -> Tensor:
    """Two operands broadcast together. The right one was cast to the type of the left."""
    if isinstance(left, Tensor) and isinstance(right, Tensor):
        return replace(
            _broadcast(left, right),
            dtype=left.dtype,
            counts=False,
            via_caller=left.via_caller or right.via_caller,
            may_be_empty=left.may_be_empty or right.may_be_empty,
        )
    tensor, other = (left, right) if isinstance(left, Tensor) else (right, left)
    if not isinstance(tensor, Tensor):
        return Tensor()
    if kind_of(other):
        return replace(tensor, counts=False) if tensor.counts else tensor
    # What is not visible is taken to be a number or a tensor of the same type.
    return Tensor(tensor.dtype, may_be_empty=tensor.may_be_empty)


def _broadcast(left: Tensor, right: Tensor) -> Tensor:
    for single, other in ((left, right), (right, left)):
        if single.is_single and single.rank == 1:
            return other
    rank = max(left.rank, right.rank) if left.rank and right.rank else None
    leading = {side.batched for side in (left, right) if side.rank == rank or not rank}
    if right.batched is not False and not left.batched:
        leading |= {left.batched, right.batched}  # A graph may have lined up the two first axes.
    batched = leading.pop() if len(leading) == 1 else None
    ranked_like = left.ranked_like if same_rank(left, right) else None
    return Tensor(
        None, rank, batched, lacks_axes=left.lacks_axes and right.lacks_axes, ranked_like=ranked_like
    )


def same_rank(left: Tensor, right: Tensor) -> bool:
    if left.ranked_like is not None and left.ranked_like == right.ranked_like:
        return True
    return left.rank is not None and left.rank == right.rank


def indices_of(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def has_steps(indices: list[ast.expr]) -> bool:
    return any(isinstance(index, ast.Slice) and index.step for index in indices)


def without_axes(tensor: Tensor, count: int, batched: bool | None = None) -> Tensor:
    """1.x had no tensor of rank 0: without its last axis, one had shape [1]."""
    if tensor.rank is not None and tensor.rank <= count:
        return tensor.as_single()
    result = tensor.reshaped(tensor.rank and tensor.rank - count, batched)
    is_named = isinstance(tensor.ranked_like, ast.AST)  # One step only, or a loop would never come to rest.
    return replace(result, lacks_axes=True, ranked_like=(tensor.ranked_like, count) if is_named else None)


def indexed(tensor: Tensor, indices: list[ast.expr]) -> Tensor:
    dropped = sum(not isinstance(index, ast.Slice) for index in indices)
    adds_axes = any(isinstance(index, ast.Constant) and index.value in (None, ...) for index in indices)
    if not indices or adds_axes or (dropped and has_steps(indices)):
        return tensor.reshaped(None)
    first = indices[0]
    keeps_rows = isinstance(first, ast.Slice) and not (first.lower or first.upper)
    batched = tensor.batched if keeps_rows else None
    return without_axes(tensor, dropped, batched) if dropped else replace(tensor, batched=batched)
