"""Pooling and resizing."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F

from .basics import Tensor, is_tensor, size_along
from .shapes import declare_shape


def image_axes(x: Tensor, data_format: str) -> list[int]:
    """The axes that are neither batch nor channels."""
    rank = len(x.shape)
    return list(range(2, rank) if data_format.startswith("NC") else range(1, rank - 1))


def pool(
    input: Tensor,
    pool_size: Any = -1,
    pool_type: str = "max",
    pool_stride: Any = 1,
    pool_padding: Any = 0,
    global_pooling: bool = False,
    ceil_mode: bool = False,
    exclusive: bool = True,
    data_format: str = "NCHW",
    name: str | None = None,
    counts_overhang: bool = True,
) -> Tensor:
    """Max or average pooling over two or three dimensions."""
    axes = image_axes(input, data_format)
    if global_pooling and pool_type == "avg":
        return paddle.mean(input, axes, keepdim=True, name=name)
    if global_pooling:
        order = [axis for axis in range(len(input.shape)) if axis not in axes] + axes
        result = getattr(F, f"adaptive_max_pool{len(axes)}d")(input.transpose(order), 1, name=name)
        return result.transpose(np.argsort(order).tolist())
    function = getattr(F, f"{pool_type}_pool{len(axes)}d")
    options = {"ceil_mode": ceil_mode, "data_format": data_format, "name": name}
    if pool_type == "max":
        return function(input, pool_size, pool_stride, pool_padding, **options)
    if exclusive or not counts_overhang:
        return function(input, pool_size, pool_stride, pool_padding, exclusive=exclusive, **options)
    result = function(input, pool_size, pool_stride, pool_padding, exclusive=True, **options)
    # 1.x divided a window that hangs over the edge by its full size.
    window = paddle.utils.convert_to_list(pool_size, len(axes), "pool_size")
    if isinstance(pool_padding, str):
        ones = paddle.ones_like(paddle.slice(input, [axes[0] - 1 or -1], [0], [1]))
        shares = paddle.full([1, 1, *window], 1 / np.prod(window), input.dtype)
        ones.stop_gradient = True
        convolve = getattr(F, f"conv{len(axes)}d")
        return result * convolve(ones, shares, None, pool_stride, pool_padding, data_format=data_format)
    # Zeros after the input give that divisor.
    padded = F.pad(input, [side for size in window[::-1] for side in (0, size)], data_format=data_format)
    whole = function(padded, pool_size, pool_stride, pool_padding, exclusive=False, data_format=data_format)
    return declare_shape(
        paddle.slice(whole, axes, [0] * len(axes), [size_along(result, a) for a in axes]), result.shape
    )


def adaptive_pool2d(
    input: Tensor,
    pool_size: Any,
    pool_type: str = "max",
    require_index: bool = False,
    name: str | None = None,
) -> Tensor:
    if pool_type == "avg":
        return F.adaptive_avg_pool2d(input, pool_size, name=name)
    return F.adaptive_max_pool2d(input, pool_size, return_mask=require_index, name=name)


def nearest_with_aligned_corners(x: Tensor, axis: int, size: Any) -> Tensor:
    """Resizes one axis so that its first and last elements stay in place. F.interpolate refuses to."""
    before, after = (
        paddle.full([1], n, "float32") if isinstance(n, int) else n.astype("float32")
        for n in (size_along(x, axis), size)
    )
    steps = paddle.arange(0, size, dtype="int32").astype("float32")
    positions = steps * ((before - 1) / paddle.clip(after - 1, min=1.0))
    index = paddle.floor(positions.astype("float64") + 0.5).astype("int32")
    index.stop_gradient = True
    # Not paddle.gather, whose gradient along an inner axis is wrong on 2.6.
    return declare_shape(paddle.index_select(x, index, axis), [*x.shape[:axis], size, *x.shape[axis + 1 :]])


def image_resize(
    input: Tensor,
    out_shape: Any = None,
    scale: Any = None,
    name: str | None = None,
    resample: str = "BILINEAR",
    actual_shape: Tensor = None,
    align_corners: bool = True,
    align_mode: int = 1,
    data_format: str = "NCHW",
) -> Tensor:
    """Resizes to `actual_shape`, else to `out_shape`, else to the size times `scale`, rounded down."""
    axes = image_axes(input, data_format)

    def as_sizes(shape: Any) -> list[Any]:
        sizes = (shape[i] for i in range(len(axes)))
        return [size.astype("int32").reshape([]) if is_tensor(size) else int(size) for size in sizes]

    def scaled(size: Any) -> Any:
        if is_tensor(size) or is_tensor(scale):
            return (size.astype("float32") if is_tensor(size) else size) * scale
        return np.float32(size) * np.float32(scale)

    if out_shape is None:
        sizes = as_sizes([scaled(size_along(input, axis)) for axis in axes])
        declared = as_sizes([scaled(input.shape[axis]) if input.shape[axis] >= 0 else -1 for axis in axes])
    else:
        sizes = declared = as_sizes(out_shape)
    if actual_shape is not None:
        sizes = as_sizes(actual_shape)
    if resample == "NEAREST" and align_corners:
        result = input
        for index, axis in enumerate(axes):
            result = nearest_with_aligned_corners(result, axis, sizes[index])
    else:
        mode = resample.lower()
        result = F.interpolate(input, sizes, None, mode, align_corners, align_mode, data_format, name)
    return declare_shape(result, [*input.shape[: axes[0]], *declared, *input.shape[axes[-1] + 1 :]])
