"""What calls give, for a rule's `gives=` and `scalar=`."""

import ast
from collections.abc import Callable
from dataclasses import replace
from itertools import product, starmap
from typing import Any

from ..analysis.arithmetic import combined, dtypes
from ..analysis.project import Call
from ..analysis.values import Constant, Fields, Many, Tensor, Value, elements, kind_of, one, sequence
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


def like(parameter: str, **changes: Any) -> Gives:
    """A tensor of the argument's type and shape."""
    changes = {"counts": False, **changes}
    return lambda call: frozenset(replace(found, **changes) for found in as_tensors(call.value(parameter)))


def floating(parameter: str, **changes: Any) -> Gives:
    """The same, for an operation that only takes floating types."""

    def gives(call: Call) -> Value:
        found = as_tensors(like(parameter, **changes)(call))
        return frozenset(t if t.is_float else replace(t, dtype="float") for t in found)

    return gives


def picked_from(parameter: str, rank: Callable[[Call, int | None], int | None]) -> Gives:
    """The argument's elements in another shape."""

    def gives(call: Call) -> Value:
        found = as_tensors(call.value(parameter))
        return frozenset(replace(t, rank=rank(call, t.rank), batched=False) for t in found)

    return gives


def same_rank(call: Call, rank: int | None) -> int | None:
    return rank


def any_rank(call: Call, rank: int | None) -> int | None:
    return None


def joined(parameter: str, added_rank: int = 0) -> Gives:
    """The tensors of a list, put together."""

    def gives(call: Call) -> Value:
        found = as_tensors(elements(call.value(parameter)))
        return frozenset(replace(t, rank=t.rank and t.rank + added_rank, batched=False) for t in found)

    return gives


def broadcast(left: str, right: str, dtype: str | None = None) -> Gives:
    def gives(call: Call) -> Value:
        pairs = product(as_tensors(call.value(left)), as_tensors(call.value(right)))
        found = frozenset(starmap(combined, pairs))
        return frozenset(replace(t, dtype=dtype) for t in found) if dtype else found

    return gives


def length(call: Call, parameter: str) -> int | None:
    """How many items a list argument has. A bare integer counts as one."""
    lengths = {
        len(atom.items) if isinstance(atom, Fields) else 1 if kind_of(atom) is int else None
        for atom in call.value(parameter)
    }
    return lengths.pop() if len(lengths) == 1 else None


def starts_with_batch(call: Call, parameter: str) -> bool:
    node = call.written(parameter)
    first = node.elts[0] if isinstance(node, ast.List | ast.Tuple) and node.elts else None
    return first is not None and ast.unparse(first) in ("-1", "None")


def made(shape: str | None = "shape", dtype: str = "dtype") -> Gives:
    """A new tensor whose shape and type are arguments. Without `shape` it is a vector."""

    def gives(call: Call) -> Value:
        rank, batched = (length(call, shape), starts_with_batch(call, shape)) if shape else (1, False)
        return frozenset(Tensor(name, rank, batched) for name in dtypes(call.value(dtype)))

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
