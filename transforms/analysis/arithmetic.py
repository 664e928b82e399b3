"""What Python's operators and indexing gave on 1.8.5."""

import ast
from dataclasses import replace

from .values import (
    ARRAY,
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
)

_DTYPES = {"bool", "float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8"}
_DTYPE_SPELLINGS = {"int": "int64", "float": "float64", "double": "float64"}
ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)


def dtypes(value: Value) -> set[str | None]:
    """The types that a `dtype` argument can name: "int64", np.int64, VarType.FP32."""
    found: set[str | None] = set()
    for atom in value:
        spelled = atom.name.rpartition(".")[2] if isinstance(atom, Api) else getattr(atom, "value", None)
        name = str(spelled).lower().replace("fp", "float")
        name = _DTYPE_SPELLINGS.get(name, name)
        found.add(name if name in _DTYPES else None)
    return found


def binary(left: Value, operator: ast.operator | ast.cmpop, right: Value) -> Value:
    if isinstance(operator, ast.cmpop) and not isinstance(operator, ORDERINGS):
        return UNKNOWN
    return join(_binary(a, operator, b) for a in left for b in right)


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
        dtype = "bool" if isinstance(operator, ast.cmpop) else result.dtype
        return one(replace(result, dtype=dtype, counts=keeps_sign))
    if (left in ARRAY and (right in ARRAY or kinds[1])) or (kinds[0] and right in ARRAY):
        return ARRAY
    if kinds[0] in (int, float) and kinds[1] in (int, float) and isinstance(operator, ast.operator):
        return one(Plain(float if float in kinds or isinstance(operator, ast.Div) else int))
    return UNKNOWN


def _is_count(atom: Atom) -> bool:
    if isinstance(atom, Constant):
        return isinstance(atom.value, int) and atom.value >= 0
    return isinstance(atom, Tensor) and atom.counts


def combined(left: Atom, right: Atom) -> Tensor:
    """Two operands broadcast together. The right one was cast to the type of the left."""
    if isinstance(left, Tensor) and isinstance(right, Tensor):
        rank = None if left.rank is None or right.rank is None else max(left.rank, right.rank)
        batched = any(side.batched and side.rank == rank for side in (left, right))
        return Tensor(left.dtype, rank, batched, via_caller=left.via_caller or right.via_caller)
    tensor, other = (left, right) if isinstance(left, Tensor) else (right, left)
    if not isinstance(tensor, Tensor):
        return Tensor()
    if kind_of(other):
        return replace(tensor, counts=False)
    # What is not visible is taken to be a number or a tensor of the same type.
    return Tensor(tensor.dtype)


def indexed(tensor: Tensor, indices: list[ast.expr]) -> Tensor:
    dropped = sum(not isinstance(index, ast.Slice) for index in indices)
    rank = None if tensor.rank is None else max(1, tensor.rank - dropped)
    whole = (
        isinstance(first := indices[0], ast.Slice) and not (first.lower or first.upper) if indices else False
    )
    return replace(tensor, rank=rank, batched=tensor.batched and whole)
