"""The `sequence_*` and `lod_*` functions in a section."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F

from .activations import activate
from .basics import Tensor, size_along
from .creation import fill_constant_batch_size_like, full_like_rows
from .lift_current import current_run
from .lift_layers import ParameterMaker
from .lift_lazy import is_any_tensor, running_call
from .lift_lengths import Padding, is_example, lengths_of, levels_of, noted_levels, rows_where, with_levels


def eager_sequence_pool(
    input: Tensor, pool_type: str, is_test: bool = False, pad_value: float = 0.0
) -> Tensor:
    *outer, lengths = levels_of(input)
    return with_levels(Padding(lengths).pooled(input, pool_type.lower(), pad_value), outer, "sequence_pool")


def eager_sequence_first_step(input: Tensor) -> Tensor:
    return eager_sequence_pool(input, "first")


def eager_sequence_last_step(input: Tensor) -> Tensor:
    return eager_sequence_pool(input, "last")


def full_for_each_sequence(
    input: Tensor,
    shape: Any,
    dtype: Any,
    value: float,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    force_cpu: bool = False,
) -> Tensor:
    """A constant with one entry for each sequence of `input`."""
    if not current_run():
        return fill_constant_batch_size_like(**locals())
    return full_like_rows(lengths_of(input), shape, dtype, value, 0, output_dim_idx)


def full_like_batch(
    input: Tensor,
    shape: Any,
    dtype: Any,
    value: float,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    force_cpu: bool = False,
) -> Tensor:
    """A constant with the batch size of `input`: for sequences, that is how many there are."""
    if not current_run() or input_dim_idx:
        return fill_constant_batch_size_like(**locals())
    run, noted = current_run(), noted_levels(input)
    has_fitted = running_call().remembered("counts sequences", lambda: [True])
    if noted is None and paddle.in_dynamic_mode():
        counts = [len(run.levels[name][-1]) for name in run.sources_for(input)]
        has_fitted[0] &= bool(counts)
        if has_fitted[0] and set(counts) != {len(input)} and not run.is_example:
            raise ValueError(
                f"This tensor has as many rows as {counts[0]} sequences, and may have lost their lengths. "
                "Call full_for_each_sequence here to count the sequences, or full_like_rows for the rows."
            )
    return full_like_rows(noted[-1] if noted else input, shape, dtype, value, 0, output_dim_idx)


def eager_sequence_softmax(input: Tensor, use_cudnn: bool = False, name: str | None = None) -> Tensor:
    levels = levels_of(input)
    padding = Padding(levels[-1])
    return with_levels(padding.rows(F.softmax(padding.padded(input, -1e30), axis=1)), levels)


def eager_sequence_reverse(x: Tensor, name: str | None = None) -> Tensor:
    levels = levels_of(x)
    return with_levels(Padding(levels[-1]).reversed(x), levels)


def repeated_rows(x: Tensor, times: Tensor) -> Tensor:
    """Row i, `times[i]` times. The gradient of paddle.repeat_interleave fails where that is 0."""
    padding = Padding(times)
    owners = paddle.cumsum(paddle.ones_like(padding.lengths), 0) - 1
    return paddle.gather(x, padding.rows(owners + 0 * padding.steps))


def eager_sequence_expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Row i of `x`, once for each row in sequence i of `y`."""
    levels = levels_of(y)
    return with_levels(repeated_rows(x, levels[-1]), levels)


def eager_sequence_expand(x: Tensor, y: Tensor, ref_level: int = -1, name: str | None = None) -> Tensor:
    """Sequence i of `x`, or row i if it has none, once for each entry in sequence i of `y`."""
    call: Any = running_call()
    times, has_sequences = levels_of(y)[ref_level], call.remembered("expanded", lambda: [False])
    if paddle.in_dynamic_mode():  # On one batch, each of its sequences may have a single row.
        has_sequences[0] |= len(x) != len(times)
    # It is asked on every batch, since the layers that follow find their lengths by the order of asking.
    lengths = lengths_of(x if has_sequences[0] else y)
    if not has_sequences[0]:
        return with_levels(repeated_rows(x, times), [])
    repeated = Padding(repeated_rows(lengths, times))
    places = repeated.rows(repeated_rows(Padding(lengths).starts, times) + repeated.steps)
    return with_levels(paddle.gather(x, places), [repeated.lengths.flatten()], "sequence_expand")


def eager_sequence_concat(input: Any, name: str | None = None) -> Tensor:
    """Sequence i of the result is sequence i of every input, one after the other."""
    paddings = [Padding(lengths_of(x)) for x in input]
    mask = paddle.concat([padding.mask.astype("int64") for padding in paddings], 1)
    padded = paddle.concat([padding.padded(x) for padding, x in zip(paddings, input)], 1)
    return with_levels(rows_where(mask, padded), [mask.sum(1)], "sequence_concat")


def eager_sequence_slice(input: Tensor, offset: Tensor, length: Tensor, name: str | None = None) -> Tensor:
    whole, lengths = Padding(lengths_of(input)), given_lengths(length)
    part = Padding(lengths)
    places = part.rows(whole.starts + offset.reshape([-1, 1]).astype("int64") + part.steps)
    return with_levels(paddle.gather(input, places), [lengths], "sequence_slice")


def eager_sequence_enumerate(
    input: Tensor, win_size: int, pad_value: int = 0, name: str | None = None
) -> Tensor:
    """Each id with those that follow it."""
    levels = levels_of(input)
    columns = [Padding(levels[-1]).shifted(input, shift, pad_value) for shift in range(win_size)]
    return with_levels(paddle.concat(columns, 1), levels)


def eager_sequence_pad(x: Tensor, pad_value: Tensor, maxlen: Any = None, name: str | None = None) -> Any:
    lengths = lengths_of(x)
    return Padding(lengths, maxlen).padded(x, pad_value.astype(x.dtype)), lengths


def given_lengths(length: Tensor) -> Tensor:
    """Lengths that the script has in a tensor. Those of the zeros become 1."""
    return length.flatten().astype("int64").clip(min=int(is_example()))


def eager_sequence_unpad(x: Tensor, length: Tensor, name: str | None = None) -> Tensor:
    lengths = given_lengths(length)
    rows = Padding(lengths, size_along(x, 1)).rows(x)
    return with_levels(rows.unsqueeze(1) if len(rows.shape) == 1 else rows, [lengths], "sequence_unpad")


def eager_sequence_reshape(input: Tensor, new_dim: int) -> Tensor:
    lengths = lengths_of(input) * input.shape[1] // new_dim
    if is_example():  # Guessed lengths need not divide.
        lengths = lengths.clip(min=1)
        input = paddle.zeros([int(lengths.sum()), new_dim], input.dtype)
    return with_levels(input.reshape([-1, new_dim]), [lengths], "sequence_reshape")


def lengths_between(offsets: Any, x: Tensor) -> Tensor:
    """Where the offsets do not fit the zeros, made-up lengths that do."""
    offsets = (
        paddle.assign(offsets if is_any_tensor(offsets) else np.array(offsets)).flatten().astype("int64")
    )
    if not paddle.in_dynamic_mode() or (offsets[0] == 0 and offsets[-1] == len(x)):
        return offsets[1:] - offsets[:-1]
    if not is_example():
        raise ValueError(
            f"The offsets {offsets.tolist()} do not lead from 0 to the {len(x)} rows of their tensor."
        )
    run = current_run()
    # An input of open size has an entry for each sample, and lacks the last offset.
    count = len(offsets) - (len(offsets) != run.rows * run.growth[0])
    return paddle.to_tensor([len(part) for part in np.array_split(range(len(x)), count)], "int64")


def eager_lod_reset(x: Tensor, y: Tensor = None, target_lod: Any = None) -> Tensor:
    """`x` with the lengths of `y`, or with the offsets that `y` or `target_lod` holds."""
    if y is not None and (noted_levels(y) or "int32" not in str(y.dtype).lower()):
        return with_levels(paddle.assign(x), levels_of(y))
    return with_levels(paddle.assign(x), [lengths_between(target_lod if y is None else y, x)], "lod_reset")


def eager_im2sequence(
    input: Tensor,
    filter_size: Any = 1,
    stride: Any = 1,
    padding: Any = 0,
    input_image_size: Tensor = None,
    out_stride: Any = 1,
    name: str | None = None,
) -> Tensor:
    """One sequence for each image, whose steps are its flattened windows."""
    if input_image_size is not None:
        raise NotImplementedError(
            "Every image gets all its windows. Cut the sequences with their real sizes."
        )
    window, steps = (paddle.utils.convert_to_list(pair, 2, "size") for pair in (filter_size, stride))
    top, left, bottom, right = (paddle.utils.flatten(padding) * 4)[:4]
    windows = F.unfold(F.pad(input, [left, right, top, bottom]), window, steps).transpose([0, 2, 1])
    lengths = paddle.full([size_along(windows, 0)], size_along(windows, 1), "int64")
    return with_levels(windows.flatten(0, 1), [lengths], "im2sequence")


def eager_sequence_conv(
    input: Tensor,
    num_filters: int,
    filter_size: int = 3,
    filter_stride: int = 1,
    padding: bool = True,
    padding_start: int | None = None,
    bias_attr: Any = None,
    param_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    maker, levels = ParameterMaker("sequence_conv", name=name), levels_of(input)
    weight = maker.create_parameter(param_attr, [filter_size * input.shape[1], num_filters], input.dtype)
    bias = maker.create_parameter(bias_attr, [num_filters], input.dtype, is_bias=True)
    first, layout = -(filter_size // 2) if padding_start is None else padding_start, Padding(levels[-1])
    windows = [layout.shifted(input, first + index) for index in range(filter_size)]
    return with_levels(activate(F.linear(paddle.concat(windows, axis=1), weight, bias), act), levels)


def eager_row_conv(
    input: Tensor, future_context_size: int, param_attr: Any = None, act: str | None = None
) -> Tensor:
    """For each row, a weighted sum of itself and those that follow it."""
    shape = [future_context_size + 1, input.shape[-1]]
    weights = ParameterMaker("row_conv").create_parameter(param_attr, shape, input.dtype).unbind(0)
    if len(input.shape) == 2:
        padding = Padding(lengths_of(input))
        later = [padding.shifted(input, shift) for shift in range(shape[0])]
    else:
        longer = F.pad(input, [0, 0, 0, future_context_size, 0, 0])
        later = [longer[:, shift : shift + size_along(input, 1)] for shift in range(shape[0])]
    return activate(paddle.add_n([rows * weight for rows, weight in zip(later, weights)]), act)
