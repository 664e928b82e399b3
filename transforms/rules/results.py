"""What calls give, for a rule's `gives=` and `scalar=`."""

import ast
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

from ..analysis.arithmetic import combined, dtypes
from ..analysis.project import Call
from ..analysis.values import (
    UNKNOWN,
    Atom,
    Constant,
    Fields,
    Many,
    Tensor,
    Value,
    elements,
    kind_of,
    one,
    sequence,
    tensors,
)
from ..syntax.binder import NOT_LITERAL

Gives = Callable[[Call], Value]


def as_tensors(value: Value) -> list[Tensor]:
    """What stands where 1.x wanted a tensor is one, even where the source does not show it."""
    return [
        atom if isinstance(atom, Tensor) else Tensor() for atom in value if kind_of(atom) is not type(None)
    ]


def always(call: Call) -> bool:
    return True


def tensor(dtype: str | None = None, rank: int | None = None, counts: bool = False) -> Gives:
    return lambda call: one(Tensor(dtype, rank, counts=counts))


def single(gives: Gives) -> Gives:
    """One element, in shape [1]."""
    return lambda call: frozenset(found.as_single() for found in as_tensors(gives(call)))


def like(parameter: str, **changes: Any) -> Gives:
    """A tensor of the argument's type and shape."""
    changes = {"counts": False, **changes}
    if "rank" in changes:
        changes = {
            "is_single": False,
            "ranked_like": None,
            "lacks_axes": False,
            "has_open_rank": False,
            **changes,
        }
    return lambda call: frozenset(replace(found, **changes) for found in as_tensors(call.value(parameter)))


def floating(parameter: str, **changes: Any) -> Gives:
    """The same, for an operation that only takes floating types."""

    def gives(call: Call) -> Value:
        found = as_tensors(like(parameter, **changes)(call))
        return frozenset(t if t.is_float else replace(t, dtype="float") for t in found)

    return gives


def spares_rows(call: Call, parameter: str, rank: int | None) -> bool:
    """Whether the axes that an argument lists visibly leave out the first."""
    axes = call.literal(parameter)
    listed = axes if isinstance(axes, list | tuple) else [axes]
    return bool(listed) and all(type(a) is int and (a > 0 or -(rank or 0) < a < 0) for a in listed)


def picked_from(
    parameter: str, rank: Callable[[Call, int | None], int | None], along: str | None = None
) -> Gives:
    """The argument's elements in another shape. `along` is the parameter that lists the axes that change."""

    def picked(call: Call, source: Tensor) -> Tensor:
        batched = source.batched if along and spares_rows(call, along, source.rank) else None
        result = source.reshaped(rank(call, source.rank), batched)
        if rank is not same_rank:
            return result
        return replace(result, ranked_like=source.ranked_like, lacks_axes=source.lacks_axes)

    return lambda call: frozenset(picked(call, found) for found in as_tensors(call.value(parameter)))


def same_rank(call: Call, rank: int | None) -> int | None:
    return rank


def any_rank(call: Call, rank: int | None) -> int | None:
    return None


def joined(parameter: str, added_rank: int = 0, along: str | None = None) -> Gives:
    """The tensors of a list, put together. They have one rank, so those that show it speak for all."""

    def gives(call: Call) -> Value:
        value = call.value(parameter)
        found = tensors(value) + as_tensors(elements(value.difference(tensors(value))))
        return frozenset(
            t.reshaped(
                t.rank and t.rank + added_rank,
                t.batched if along and spares_rows(call, along, t.rank and t.rank + added_rank) else None,
            )
            for t in [t for t in found if t.rank] or found
        )

    return gives


def broadcast(left: str, right: str, dtype: str | None = None) -> Gives:
    def lined_up(call: Call, x: Tensor, y: Tensor) -> Tensor:
        meets_fixed_rows = "axis" in call.arguments and call.literal("axis") == 0 and y.batched is False
        return replace(combined(x, y), batched=None) if meets_fixed_rows else combined(x, y)

    def gives(call: Call) -> Value:
        pairs = product(as_tensors(call.value(left)), as_tensors(call.value(right)))
        # Unlike an operator, a function refused two types.
        return frozenset(replace(lined_up(call, x, y), dtype=dtype or x.dtype or y.dtype) for x, y in pairs)

    return gives


def length(call: Call, parameter: str) -> int | None:
    """How many items a list argument has. A bare integer counts as one."""
    lengths = {
        len(atom.items) if isinstance(atom, Fields) else 1 if kind_of(atom) is int else None
        for atom in call.value(parameter)
    }
    return lengths.pop() if len(lengths) == 1 else None


def starts_with_batch(call: Call, parameter: str) -> bool | None:
    """Whether a shape argument leaves its first size open. None where that is not visible."""

    def is_open(size: Atom) -> bool | None:
        if isinstance(size, Constant):
            return size.value in (-1, None) or (None if size.value == 0 else False)
        return None

    found = {
        is_open(size)
        for shape in call.value(parameter)
        for size in (shape.items[0][1] if isinstance(shape, Fields) and shape.items else UNKNOWN)
    }
    return found.pop() if len(found) == 1 else None


def made(shape: str | None = "shape", dtype: str = "dtype", **changes: Any) -> Gives:
    """A new tensor whose shape and type are arguments. Without `shape` it is a vector."""

    def gives(call: Call) -> Value:
        rank, batched = (length(call, shape), starts_with_batch(call, shape)) if shape else (1, None)
        is_single = shape is not None and call.literal(shape) in ([1], (1,))
        found = (Tensor(name, rank, batched, is_single=is_single) for name in dtypes(call.value(dtype)))
        return frozenset(replace(tensor, **changes) for tensor in found)

    return gives


def several(*parts: Gives) -> Gives:
    return lambda call: sequence(part(call) for part in parts)


def list_of(item: Gives) -> Gives:
    return lambda call: one(Many(item(call)))


def known(call: Call, parameter: str) -> Any:
    """The argument's value where every way to the call gives the same constant, else NOT_LITERAL."""
    written = call.literal(parameter)
    if written is not NOT_LITERAL:
        return written
    # A function's parameter can take other values from callers that are out of sight.
    assigned = [getattr(statement, "value", None) for statement in call.assignments(parameter)]
    values = call.value(parameter)
    if assigned and all(isinstance(node, ast.Constant) for node in assigned) and len(values) == 1:
        return next((atom.value for atom in values if isinstance(atom, Constant)), NOT_LITERAL)
    return NOT_LITERAL


def own_rank(call: Call, parameter: str) -> int | None:
    """The rank, where it does not rest on the callers in sight: new callers must not change a result."""
    rests_on_callers = any(found.via_caller for found in as_tensors(call.value(parameter)))
    return None if rests_on_callers else call.rank(parameter)


def has_dtype(call: Call, parameter: str, *prefixes: str) -> bool:
    """Whether it is visibly of a type that starts with one of these, such as "float" or "int64"."""
    found = as_tensors(call.value(parameter))
    return bool(found) and all((t.dtype or "").startswith(prefixes) for t in found)


def may_be_integer(call: Call, parameter: str) -> bool:
    return any(found.is_integer for found in as_tensors(call.value(parameter)))


def is_dense(call: Call) -> bool:
    return not call.may_have_lod


def seed_note(call: Call) -> str | None:
    if call.literal("seed") in (None, 0):
        return None
    return "2.x draws other random numbers from a seed. For runs that repeat, call paddle.seed first."
