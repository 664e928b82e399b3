"""The rarer tensor functions, many of which 1.8 added as a preview of 2.0."""

import ast

from ..analysis.modes import Mode
from ..analysis.project import Call
from ..analysis.values import UNKNOWN, Value, tensors
from ..engine.rule import call, form, moved, todo
from .detection import gone_in_3
from .results import (
    always,
    any_rank,
    broadcast,
    floating,
    joined,
    like,
    list_of,
    made,
    picked_from,
    same_rank,
    several,
    single,
    tensor,
)

_ANY = tensor()


def _lists_sizes(call: Call) -> bool:
    return isinstance(call.written("shape"), ast.List | ast.Tuple)


def _is_tensor(parameter: str, call: Call) -> bool:
    value = call.value(parameter)
    return bool(value) and len(list(tensors(value))) == len(value)


def _leaves_no_axis(call: Call) -> bool | None:
    if call.literal("keepdim") is True:
        return False
    return True if call.is_default("dim") and call.is_default("keepdim") else None


def _indices(call: Call) -> Value:
    return tensor("int64", 2, counts=True)(call) if call.is_default("as_tuple") else UNKNOWN


def _into_out(text: str) -> tuple[str, str]:
    return text, f"fluid_compat.deliver({text}, out)"


def _new(text: str) -> tuple[str, str]:
    return text, f"fluid_compat.deliver({text}, out=out, stop_gradient=stop_gradient)"


_ALGEBRA = [
    call(
        "layers.addcmul", *_into_out("paddle.add(input, tensor1 * tensor2 * value)"), drop="name", gives=_ANY
    ),
    call("layers.addmm", "paddle.addmm(input, x, y, alpha=alpha, beta=beta, name=name)", gives=floating("x")),
    moved("layers.bmm", "paddle.bmm", gives=floating("x", rank=3)),
    call("layers.dot", "paddle.dot(x, y, name=name).unsqueeze(-1)", gives=like("x")),
    call("layers.dist", "paddle.dist(x, y, p=p)", scalar=always, gives=single(floating("x"))),
    call("layers.kron", *_into_out("paddle.kron(x, y, name=name)"), gives=broadcast("x", "y")),
    call(
        "layers.cross",
        "paddle.cross(input, other)",
        "paddle.cross(input, other, axis=dim or None)",  # 1.8.5 takes 0 for "not given".
        gives=like("input"),
    ),
    call(
        "layers.trace",
        *_into_out(
            "paddle.atleast_1d(paddle.trace(input, offset=offset, axis1=dim1, axis2=dim2, name=name))"
        ),
        gives=picked_from("input", any_rank),
    ),
    call("layers.log1p", *_into_out("paddle.log1p(x, name=name)"), gives=floating("x")),
    call(
        "layers.log_softmax",
        "F.log_softmax(input, dtype=dtype, name=name)",
        form(
            "F.log_softmax(input, axis=axis, dtype=dtype, name=name)",
            lambda c: type(c.literal("axis")) is int,
        ),
        "F.log_softmax(input, axis=-1 if axis is None else axis, dtype=dtype, name=name)",
        gives=tensor("float"),
    ),
    call(
        "layers.logsumexp",
        "paddle.logsumexp(x, axis=dim, keepdim=keepdim, name=name)",
        unsupported={"out": "fails on 1.8.5 too. Use the result instead."},
        scalar=_leaves_no_axis,
        gives=floating("x", rank=None),
    ),
    call(
        "layers.clamp",
        form(
            "paddle.clip(input, min=min, max=max, name=name)",
            lambda call: isinstance(call.literal("min"), int | float) or _is_tensor("min", call),
        ),
        "fluid_compat.clamp",
        gives=like("input"),
    ),
    moved("layers.clip_by_norm", "paddle.nn.clip.clip_by_norm", gives=floating("x")),
    call(
        "layers.allclose",
        "paddle.allclose(input, other, rtol=rtol, atol=atol, equal_nan=equal_nan, name=name)",
        scalar=always,
        gives=single(tensor("bool")),
    ),
    moved("layers.elementwise_equal", "paddle.equal", gives=broadcast("x", "y", "bool")),
]

_CREATION = [
    call(
        "layers.arange",
        "paddle.arange(start, end, step, dtype='float32', name=name)",
        form(
            "paddle.arange(start, end, step, dtype=dtype, name=name)",
            lambda c: type(c.literal("dtype")) is str,
        ),
        "paddle.arange(start, end, step, dtype='float32' if dtype is None else dtype, name=name)",
        gives=tensor(None, 1),
    ),
    call("layers.linspace", "paddle.linspace(start, stop, num, dtype)", gives=made(None)),
    call(
        "layers.eye",
        "paddle.eye(num_rows, num_columns=num_columns, dtype=dtype)",
        "fluid_compat.eye",
        gives=_ANY,
    ),
    call(
        "layers.full",
        *_new("paddle.full(shape, fill_value, dtype=dtype, name=name)"),
        drop="device",
        gives=_ANY,
    ),
    call(
        "layers.full_like",
        *_new("paddle.full_like(input, fill_value, dtype=dtype, name=name)"),
        drop="device",
        gives=lambda call: like("input")(call) if call.is_default("dtype") else _ANY(call),
    ),
    call("layers.diag", "fluid_compat.diag", gives=tensor(None, 2)),
    call(
        "layers.diag_embed",
        "paddle.diag_embed(input, offset=offset, dim1=dim1, dim2=dim2).detach()",
        gives=_ANY,
    ),
    call("layers.meshgrid", "paddle.meshgrid(input)", drop="name", gives=list_of(_ANY)),
    call("layers.rank", "paddle.rank(input)", gives=tensor("int32", counts=True)),
    call("layers.size", "paddle.numel(input)", scalar=always, gives=single(tensor("int64", counts=True))),
]

_PICKING = [
    call(
        "layers.crop",
        form("paddle.crop(x, shape, offsets=offsets, name=name)", _lists_sizes),
        "fluid_compat.crop",
        gives=picked_from("x", same_rank),
    ),
    moved("layers.crop_tensor", "paddle.crop", gives=picked_from("x", same_rank)),
    call("layers.pad_constant_like", "fluid_compat.pad_constant_like", gives=like("y")),
    call("layers.flip", "paddle.flip(input, dims, name=name)", gives=like("input")),
    call("layers.roll", "paddle.roll(input, shifts, axis=dims)", gives=like("input")),
    moved("layers.t", "paddle.t", gives=picked_from("input", same_rank)),
    *(
        call(f"layers.{name}", f"paddle.{name}(input, diagonal=diagonal, name=name)", gives=like("input"))
        for name in ("tril", "triu")
    ),
    moved("layers.index_sample", "paddle.index_sample", gives=like("x")),
    call(
        "layers.index_select",
        "paddle.index_select(input, index, axis=dim)",
        gives=picked_from("input", same_rank),
    ),
    call("layers.nonzero", "paddle.nonzero(input)", "fluid_compat.nonzero", gives=_indices),
    moved("layers.multiplex", "paddle.multiplex", gives=joined("inputs")),
    moved("layers.scatter_nd", "paddle.scatter_nd", gives=picked_from("updates", any_rank)),
    call("layers.scatter_nd_add", "paddle.scatter_nd_add(ref, index, updates, name=name)", gives=like("ref")),
    moved("layers.shard_index", "paddle.shard_index", gives=like("input")),
    call("layers.unique", "fluid_compat.unique", gives=several(like("x"), tensor("int", 1))),
    call(
        "layers.unique_with_counts",
        "fluid_compat.unique_with_counts",
        gives=several(like("x"), tensor("int", 1), tensor("int", 1)),
    ),
    call("layers.hash", "fluid_compat.hash_ids", gives=like("input", rank=3)),
    call("layers.add_position_encoding", "fluid_compat.add_position_encoding", gives=floating("input")),
    call(
        "layers.similarity_focus",
        "fluid_compat.similarity_focus",
        note=gone_in_3,
        gives=floating("input"),
    ),
    *(
        moved(f"layers.{name}", f"paddle.nn.clip.{name}", gives=like("x"))
        for name in ("merge_selected_rows", "get_tensor_from_selected_rows")
    ),
    todo(
        "layers.filter_by_instag",
        "2.6 has no such operator. Compare the tags to make a mask, and multiply the loss by it.",
        Mode.LAYER,
    ),
]

RULES = [*_ALGEBRA, *_CREATION, *_PICKING]
