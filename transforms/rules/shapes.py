"""Operations that pick, move or join elements."""

import ast
from dataclasses import replace

from ..analysis.arithmetic import dtypes
from ..analysis.project import Call
from ..analysis.uses import is_last_sight
from ..analysis.values import Value, tensors
from ..engine.rule import call, form, moved
from .results import (
    any_rank,
    as_tensors,
    has_dtype,
    joined,
    length,
    like,
    list_of,
    picked_from,
    same_rank,
    starts_with_batch,
    tensor,
)


def _reshaped(call: Call) -> Value:
    rank, batched = length(call, "shape"), starts_with_batch(call, "shape")
    return frozenset(replace(t, rank=rank, batched=batched) for t in as_tensors(call.value("x")))


def _nobody_sees_it_change(call: Call) -> bool:
    written = call.written("x")
    return written is not None and is_last_sight(call.project, call.module, written)


def _cast(call: Call) -> Value:
    names = dtypes(call.value("dtype"))
    return frozenset(replace(t, dtype=name) for t in as_tensors(call.value("x")) for name in names)


def _squeezed(call: Call, rank: int | None) -> int | None:
    count = length(call, "axes")
    return max(1, rank - count) if rank and count else None


def _unsqueezed(call: Call, rank: int | None) -> int | None:
    count = length(call, "axes")
    return rank + count if rank and count else None


def _one_less(call: Call, rank: int | None) -> int | None:
    return rank - 1 if rank and rank > 1 else None


def _is_list(call: Call) -> bool:
    """1.x also stacked a bare tensor."""
    return not tensors(call.value("x"))


def _has_no_gradient(call: Call) -> bool:
    return has_dtype(call, "input", "int", "bool")


def _sides_swapped(call: Call) -> str | None:
    """pad2d lists top, bottom, left, right; F.pad lists left, right, top, bottom."""
    listed = call.written("paddings")
    if not isinstance(listed, ast.List | ast.Tuple) or len(listed.elts) != 4:
        return None
    if not all(isinstance(item, ast.Constant | ast.Name) for item in listed.elts):
        return None
    top, bottom, left, right = map(ast.unparse, listed.elts)
    return f"[{left}, {right}, {top}, {bottom}]"


def _pad_mode(call: Call) -> str | None:
    mode = call.literal("mode")
    return {"constant": "'constant'", "reflect": "'reflect'", "edge": "'replicate'"}.get(mode)


RULES = [
    call(
        "layers.reshape",
        "paddle.reshape(x, shape, name=name)",
        form("paddle.reshape(x, shape, name=name)", _nobody_sees_it_change, drop="inplace"),
        "fluid_compat.reshape(x, shape, actual_shape=actual_shape, inplace=inplace, name=name)",
        then_act=True,
        gives=_reshaped,
    ),
    moved("layers.transpose", "paddle.transpose", gives=picked_from("x", same_rank)),
    moved("layers.cast", "paddle.cast", gives=_cast),
    moved("layers.slice", "paddle.slice", gives=picked_from("input", same_rank)),
    call(
        "layers.strided_slice",
        "paddle.strided_slice(input, axes, starts, ends, strides)",
        gives=picked_from("input", same_rank),
    ),
    call("layers.concat", "paddle.concat(input, axis=axis, name=name)", gives=joined("input")),
    call(
        "layers.stack",
        form("paddle.stack(x, axis=axis)", _is_list),
        "paddle.stack(paddle.utils.flatten(x), axis=axis)",
        gives=joined("x", added_rank=1),
    ),
    moved("layers.unstack", "paddle.unstack", gives=list_of(picked_from("x", _one_less))),
    call(
        "layers.split",
        "paddle.split(input, num_or_sections, axis=dim, name=name)",
        gives=list_of(picked_from("input", same_rank)),
    ),
    call(
        "layers.squeeze",
        "paddle.squeeze(input, axes, name=name)",
        gives=picked_from("input", _squeezed),
    ),
    call(
        "layers.unsqueeze",
        "paddle.unsqueeze(input, axes, name=name)",
        gives=picked_from("input", _unsqueezed),
    ),
    call(
        "layers.flatten",
        "paddle.flatten(x, 1, name=name)",
        "fluid_compat.flatten",
        gives=picked_from("x", lambda call, rank: 2),
    ),
    call("layers.expand", "paddle.tile(x, expand_times, name=name)", gives=picked_from("x", same_rank)),
    call("layers.expand_as", "fluid_compat.expand_as", gives=picked_from("x", same_rank)),
    call("layers.reverse", "paddle.flip(x, axis)", gives=like("x")),
    call(
        "layers.gather",
        form("paddle.gather(input, index)", overwrite=False),
        form("paddle.gather(input, index)", _has_no_gradient, drop="overwrite"),
        "fluid_compat.gather",
        gives=picked_from("input", same_rank),
    ),
    call(
        "layers.gather_nd",
        "paddle.gather_nd(input, index, name=name)",
        gives=picked_from("input", any_rank),
    ),
    call(
        "layers.scatter",
        form("paddle.scatter(input, index, updates, overwrite=overwrite, name=name)", _has_no_gradient),
        "fluid_compat.scatter",
        gives=like("input"),
    ),
    call("layers.where", "paddle.nonzero(condition)", gives=tensor("int64", 2, counts=True)),
    moved("layers.shape", "paddle.shape", gives=tensor("int32", 1, counts=True)),
    call("layers.pad", "F.pad(x, paddings, value=pad_value, name=name)", gives=picked_from("x", same_rank)),
    call(
        "layers.pad2d",
        form(
            "F.pad(input, paddings, mode=mode, value=pad_value, data_format=data_format, name=name)",
            derive={"paddings": _sides_swapped, "mode": _pad_mode},
        ),
        "fluid_compat.pad2d",
        gives=like("input", rank=4),
    ),
]
