"""Random tensors. They follow `paddle.seed`: a 1.x `seed` argument is accepted and has no effect."""

from __future__ import annotations

from typing import Any

import paddle

from .basics import Tensor, size_along
from .detection import without_gradient
from .shapes import declare_shape


def with_batch_of(draw: Any, input: Tensor, shape: Any, input_dim_idx: int, output_dim_idx: int) -> Tensor:
    """`draw(shape)`, with one size taken from `input`."""
    sizes, declared = list(shape), list(shape)
    sizes[output_dim_idx] = size_along(input, input_dim_idx)
    declared[output_dim_idx] = input.shape[input_dim_idx]
    return declare_shape(draw(sizes), declared)


def uniform_random_batch_size_like(
    input: Tensor,
    shape: Any,
    dtype: Any = "float32",
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    min: float = -1.0,
    max: float = 1.0,
    seed: int = 0,
) -> Tensor:
    return with_batch_of(
        lambda sizes: paddle.uniform(sizes, dtype, min, max), input, shape, input_dim_idx, output_dim_idx
    )


def gaussian_random_batch_size_like(
    input: Tensor,
    shape: Any,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    mean: float = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: Any = "float32",
) -> Tensor:
    return with_batch_of(
        lambda sizes: paddle.randn(sizes, dtype) * std + mean, input, shape, input_dim_idx, output_dim_idx
    )


def sampling_id(
    x: Tensor, min: float = 0.0, max: float = 1.0, seed: int = 0, dtype: Any = "float32"
) -> Tensor:
    """Draws a column for each row of probabilities. As in 1.x, the result is int64 whatever `dtype` says."""
    draws = paddle.uniform([size_along(x, 0), 1], x.dtype, min, max)
    passed = (paddle.cumsum(x, 1)[:, :-1] <= draws).astype("int64")
    return without_gradient(declare_shape(passed.sum(1), x.shape[:1]))


def random_crop(x: Tensor, shape: Any, seed: Any = None) -> Tensor:
    """Crops the last axes to `shape`, at another place for each instance along the axes before them."""
    batch_axes = len(x.shape) - len(shape)
    declared = [*x.shape[:batch_axes], *shape]
    for axis, size in enumerate(shape, batch_axes):
        sizes = [size_along(x, other) for other in range(len(x.shape))]
        choices = sizes[axis] - size + 1
        choices = choices if isinstance(choices, int) else choices.astype("float32")
        starts = (paddle.rand(sizes[:batch_axes] + [1] * len(shape)) * choices).astype("int64")
        steps = paddle.arange(size).reshape([-1] + [1] * (len(x.shape) - axis - 1))
        sizes[axis] = size
        index = declare_shape(paddle.expand(starts + steps, sizes), sizes)
        x = paddle.take_along_axis(x, index, axis, broadcast=False)
    return without_gradient(declare_shape(x, declared))
