"""Inputs and constants."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F

from .basics import Tensor, in_old_graph, run_operator, size_along


def unchecked(variable: Tensor) -> Tensor:
    """Lets an input take feeds of any shape and type, as one from 1.x `layers.data` did."""
    variable.desc.set_need_check_feed(False)
    variable.block.program.is_unchecked = True
    return variable


def data(
    name: str,
    shape: Any,
    append_batch_size: bool = True,
    dtype: Any = "float32",
    lod_level: int = 0,
    type: Any = None,
    stop_gradient: bool = True,
) -> Tensor:
    """An unchecked input. Its shape gains a batch dimension unless it has an open one already."""
    shape = [-1 if size is None else size for size in shape]
    if append_batch_size and all(size >= 0 for size in shape):
        shape = [-1, *shape]
    variable = unchecked(paddle.static.data(name, shape, dtype, lod_level))
    variable.stop_gradient = stop_gradient
    if type is not None:
        variable.desc.set_type(type)
    return variable


def full_like_rows(
    input: Tensor,
    shape: Any,
    dtype: Any,
    value: float,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    force_cpu: bool = False,
) -> Tensor:
    """A constant with one size of `input`."""
    shape = list(shape)
    shape[output_dim_idx] = size_along(input, input_dim_idx)
    return paddle.full(shape, value, dtype)


def fill_constant_batch_size_like(
    input: Tensor,
    shape: Any,
    dtype: Any,
    value: float,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    force_cpu: bool = False,
) -> Tensor:
    """A constant with the batch size of `input`: for sequences, that is how many there are."""
    if not in_old_graph():
        return full_like_rows(**locals())
    result = run_operator(
        "fill_constant_batch_size_like",
        {"Input": input},
        {"Out": dtype},
        shape=list(shape),
        dtype=paddle.framework.convert_np_dtype_to_dtype_(paddle.base.data_feeder.convert_dtype(dtype)),
        value=float(value),
        input_dim_idx=input_dim_idx,
        output_dim_idx=output_dim_idx,
    )
    result.stop_gradient = True
    return result


def full_like_sequences(
    input: Tensor,
    shape: Any,
    dtype: Any,
    value: float,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    force_cpu: bool = False,
) -> Tensor:
    """A constant with one entry for each sequence of `input`."""
    return fill_constant_batch_size_like(**locals())


def one_hot(input: Tensor, depth: Any, allow_out_of_range: bool = False) -> Tensor:
    """With `allow_out_of_range`, an id that is no class gives a row of zeros."""
    if not allow_out_of_range:
        return F.one_hot(input, depth)
    result = (input.unsqueeze(-1) == paddle.arange(depth, dtype=input.dtype)).astype("float32")
    result.stop_gradient = True
    return result
