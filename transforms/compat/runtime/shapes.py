"""Operations that pick or move elements."""

from __future__ import annotations

import copy
import math
from typing import Any

import paddle
import paddle.nn.functional as F

from .basics import Tensor, is_tensor, size_along


def declare_shape(x: Tensor, shape: Any) -> Tensor:
    """Tells a graph the sizes that it cannot work out, for the layers that follow."""
    if not paddle.in_dynamic_mode():
        x.desc.set_shape([-1 if is_tensor(size) else int(size) for size in shape])
    return x


def reshape(
    x: Tensor, shape: Any, actual_shape: Tensor = None, inplace: bool = False, name: str | None = None
) -> Tensor:
    """In a graph, `actual_shape` overrides `shape` at run time, and `inplace` changes `x` itself."""
    if paddle.in_dynamic_mode():
        return paddle.reshape(x, shape, name=name)
    if actual_shape is None or any(map(is_tensor, paddle.utils.flatten(shape))):
        result = paddle.reshape(x, shape, name=name)
    else:
        sizes = [size or x.shape[axis] for axis, size in enumerate(shape)]
        if -1 in sizes and -1 not in x.shape:
            sizes[sizes.index(-1)] = math.prod(x.shape) // -math.prod(sizes)
        result = declare_shape(paddle.reshape(x, actual_shape, name=name), sizes)
    if not inplace:
        return result
    if x.is_data or x.persistable:
        return paddle.assign(result, output=x)
    # The Python object turns into the result. The graph keeps the old shape, which its gradients need.
    x.block.vars[x.name] = copy.copy(x)
    x.__dict__.update(result.__dict__)
    x.block.vars[x.name] = x
    return x


def flatten(x: Tensor, axis: int = 1, name: str | None = None) -> Tensor:
    """A matrix: the axes before `axis` make its rows, and the others its columns."""
    if axis == 0:
        return paddle.flatten(x).unsqueeze(0)
    if axis == len(x.shape):
        return paddle.flatten(x).unsqueeze(1)
    return paddle.flatten(paddle.flatten(x, axis), 0, axis - 1, name=name)


def expand_as(x: Tensor, target_tensor: Tensor, name: str | None = None) -> Tensor:
    """Repeats `x` along each axis until it has the shape of `target_tensor`."""
    times = [size_along(target_tensor, axis) // size_along(x, axis) for axis in range(len(x.shape))]
    return declare_shape(paddle.tile(x, times, name=name), target_tensor.shape)


def gather(input: Tensor, index: Tensor, overwrite: bool = True) -> Tensor:
    """Rows of `input`. With `overwrite`, a row that is picked twice gets only its last copy's gradient."""
    rows = paddle.gather(input, index)
    if not overwrite or input.stop_gradient or not paddle.is_floating_point(input):
        return rows
    index = paddle.flatten(index)
    turns = paddle.cumsum(paddle.ones_like(index, "int64"))
    last_turns = paddle.scatter(paddle.zeros([size_along(input, 0)], "int64"), index, turns)
    is_last = (paddle.gather(last_turns, index) == turns).reshape([-1] + [1] * (len(rows.shape) - 1))
    is_last = paddle.logical_and(is_last, paddle.ones_like(rows, "bool"))
    is_last.stop_gradient = True
    return declare_shape(paddle.where(is_last, rows, rows.detach()), rows.shape)


def scatter(
    input: Tensor, index: Tensor, updates: Tensor, name: str | None = None, overwrite: bool = True
) -> Tensor:
    """As in 1.x, replaced rows of `input` still get a gradient. paddle.scatter gives them none."""
    if input.stop_gradient or not paddle.is_floating_point(input):
        return paddle.scatter(input, index, updates, overwrite, name)
    frozen = input.detach()
    return paddle.scatter(frozen, index, updates, overwrite, name) + (input - frozen)


def pad2d(
    input: Tensor,
    paddings: Any = [0, 0, 0, 0],  # noqa: B006
    mode: str = "constant",
    pad_value: float = 0.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """`paddings` is top, bottom, left, right."""
    sides = paddle.roll(paddings, 2) if is_tensor(paddings) else [*paddings[2:], *paddings[:2]]
    return F.pad(input, sides, "replicate" if mode == "edge" else mode, pad_value, data_format, name)
