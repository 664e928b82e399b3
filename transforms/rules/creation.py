"""New tensors: inputs, constants, random numbers and parameters."""

import ast
from collections.abc import Callable

from ..analysis.arithmetic import dtypes
from ..analysis.lengths import has_kept_lengths, has_lost_lengths
from ..analysis.modes import Mode
from ..analysis.modules import Module
from ..analysis.project import Call, Project
from ..analysis.training import feeds_arrays_as_they_are
from ..analysis.values import ARRAY, Tensor, Value, one, tensors
from ..engine.rule import call, form, moved
from ..syntax.binder import NOT_LITERAL, literal
from .results import Gives, as_tensors, known, length, like, made, seed_note, starts_with_batch, tensor


def _input_with(shows: Callable[[Project, Module, ast.expr], bool]) -> Callable[[Call], bool]:
    """Eager tensors carry no lengths, so lifting needs to be told whether the input has any."""

    def holds(call: Call) -> bool:
        source = call.written("input")
        if not (source and call.may_have_lod) or call.literal("input_dim_idx") != 0:
            return False
        return shows(call.project, call.module, source)

    return holds


def _gains_batch(call: Call) -> bool | None:
    """Whether layers.data put -1 before the shape. None where the source does not show it."""
    appends, listed = known(call, "append_batch_size"), call.written("shape")
    if appends is not NOT_LITERAL and not appends:
        return False
    if not isinstance(listed, ast.List | ast.Tuple):
        return None
    if any(ast.unparse(item) in ("-1", "None") for item in listed.elts):
        return False
    return True if appends is True and call.literal("shape") is not NOT_LITERAL else None


def _full_shape(call: Call) -> str | None:
    gains = _gains_batch(call)
    return None if gains is None else str([-1, *call.literal("shape")]) if gains else "{}"


def _layers_data(call: Call) -> Value:
    gains, rank = _gains_batch(call), length(call, "shape")
    if gains is None and call.is_default("append_batch_size") and isinstance(call.written("shape"), ast.List):
        gains = True  # Sizes held in variables are nearly always positive.
    rank = None if gains is None or rank is None else rank + gains
    batched = None if gains is None else gains or starts_with_batch(call, "shape")
    # A last axis of 1 is often left out of a feed, and a vector is often fed as a column.
    last = [literal(size) for size in getattr(call.written("shape"), "elts", ())[-1:]]
    is_column = bool(rank and (batched if rank == 1 else last == [1]))
    may_differ = is_column or feeds_arrays_as_they_are(call.project, call.module)
    return frozenset(
        Tensor(name, rank, batched, has_open_rank=may_differ) for name in dtypes(call.value("dtype"))
    )


def _assigned(call: Call) -> Value:
    given = call.value("input")
    return frozenset(tensors(given)) or one(Tensor(batched=False) if given == ARRAY else Tensor())


def _one_hot(added_rank: int) -> Gives:
    def gives(call: Call) -> Value:
        return frozenset(
            Tensor("float32", t.rank and t.rank + added_rank, t.batched, via_caller=t.via_caller)
            for t in as_tensors(call.value("input"))
        )

    return gives


def _names_no_type(call: Call) -> bool:
    return call.written("dtype") is None


_FULL = "paddle.full(shape, value, dtype=dtype)"


def _uniform(call: Call) -> Value:
    """The uniform_random of 1.8.5 ignored `dtype`."""
    return one(Tensor("float32", length(call, "shape")))


RULES = [
    call(
        "data",
        form("paddle.static.data(name, shape, lod_level=lod_level)", _names_no_type),
        "paddle.static.data(name, shape, dtype, lod_level=lod_level)",
        mode=Mode.DRIVER,
        gives=made(),
    ),
    call(
        "layers.data",
        form(
            "fluid_compat.unchecked(paddle.static.data(name, shape, lod_level=lod_level))",
            _names_no_type,
            drop="append_batch_size",
            derive={"shape": _full_shape},
        ),
        form(
            "fluid_compat.unchecked(paddle.static.data(name, shape, dtype=dtype, lod_level=lod_level))",
            drop="append_batch_size",
            derive={"shape": _full_shape},
        ),
        "fluid_compat.data",
        mode=Mode.DRIVER,
        gives=_layers_data,
    ),
    call(
        "layers.fill_constant", _FULL, f"paddle.assign({_FULL}, output=out)", drop="force_cpu", gives=made()
    ),
    call(
        "layers.fill_constant_batch_size_like",
        form("fluid_compat.full_like_rows", _input_with(has_lost_lengths)),
        form("fluid_compat.full_like_sequences", _input_with(has_kept_lengths)),
        "fluid_compat.fill_constant_batch_size_like",
        gives=made(batched=None, is_single=False),
    ),
    call("layers.zeros", "paddle.zeros(shape, dtype)", drop="force_cpu", gives=made()),
    call("layers.ones", "paddle.ones(shape, dtype)", drop="force_cpu", gives=made()),
    call(
        "layers.zeros_like",
        "paddle.zeros_like(x)",
        "paddle.assign(paddle.zeros_like(x), output=out)",
        gives=like("x"),
    ),
    call(
        "layers.ones_like",
        "paddle.ones_like(x)",
        "paddle.assign(paddle.ones_like(x), output=out)",
        gives=like("x"),
    ),
    call("layers.range", "paddle.arange(start, end, step, dtype)", gives=made(None)),
    call("layers.assign", "paddle.assign(input, output=output)", gives=_assigned),
    call(
        "layers.uniform_random",
        form("paddle.uniform(shape, min=min, max=max, seed=seed)", drop="dtype"),
        note=seed_note,
        gives=_uniform,
    ).on_2_4(
        "paddle.uniform(shape, min=min, max=max, seed=seed)",
        "paddle.uniform(shape, dtype=dtype, min=min, max=max, seed=seed)",
        gives=made(),
    ),
    call(
        "layers.gaussian_random",
        "paddle.normal(mean=mean, std=std, shape=shape)",
        "paddle.normal(mean=mean, std=std, shape=shape).astype(dtype)",
        drop="seed",
        note=seed_note,
        gives=made(),
    ),
    call(
        "layers.one_hot",
        "F.one_hot(paddle.squeeze(input, -1), depth)",
        "fluid_compat.one_hot(paddle.squeeze(input, -1), depth, allow_out_of_range=allow_out_of_range)",
        gives=_one_hot(0),
    ),
    call("one_hot", "F.one_hot(input, depth)", "fluid_compat.one_hot", mode=Mode.EITHER, gives=_one_hot(1)),
    moved("layers.create_parameter", "paddle.create_parameter", gives=made(batched=False)),
    moved("layers.create_global_var", "paddle.static.create_global_var", gives=made(batched=False)),
    moved("layers.create_tensor", "paddle.tensor.create_tensor", gives=lambda call: one(Tensor())),
    call(
        "layers.is_empty",
        "paddle.is_empty(x)",
        "paddle.assign(paddle.is_empty(x).reshape([1]), output=cond)",
        scalar=lambda call: call.is_default("cond"),
        gives=tensor("bool", 1),
    ),
]
