"""Tensor functions whose 2.x namesakes take other arguments or give other results."""

from __future__ import annotations

from typing import Any

import paddle

from .basics import Tensor, is_tensor, run_operator, size_along
from .detection import without_gradient
from .shapes import declare_shape


def deliver(result: Tensor, out: Tensor = None, stop_gradient: bool | None = None) -> Tensor:
    """Applies the `out` and `stop_gradient` arguments of a 1.x function to its result."""
    result = result if out is None else paddle.assign(result.astype(out.dtype), out)
    if stop_gradient is not None:
        result.stop_gradient = stop_gradient
    return result


def crop(x: Tensor, shape: Any = None, offsets: Any = None, name: str | None = None) -> Tensor:
    """`shape` can be a tensor, which stands for its own shape. paddle.crop would read its values."""
    if not is_tensor(shape):
        return paddle.crop(x, shape, offsets, name)
    sizes = [size_along(shape, axis) for axis in range(len(x.shape))]
    return declare_shape(paddle.crop(x, sizes, offsets, name), shape.shape)


def pad_constant_like(x: Tensor, y: Tensor, pad_value: float = 0.0, name: str | None = None) -> Tensor:
    """`y`, padded at the end of each axis to the shape of `x`."""
    for axis in range(len(x.shape)):
        sizes = [size_along(y, other) for other in range(len(x.shape))]
        sizes[axis] = size_along(x, axis) - sizes[axis]
        if is_tensor(sizes[axis]) or sizes[axis]:
            y = paddle.concat([y, paddle.full(sizes, pad_value, y.dtype)], axis)
    return declare_shape(y, x.shape)


def diag(diagonal: Any) -> Tensor:
    """A square matrix from a vector or an array. As in 1.x, it passes no gradient."""
    return without_gradient(paddle.diag(diagonal if is_tensor(diagonal) else paddle.assign(diagonal)))


def eye(
    num_rows: int, num_columns: int | None = None, batch_shape: Any = None, dtype: Any = "float32"
) -> Tensor:
    matrix = paddle.eye(num_rows, num_columns, dtype)
    return paddle.tile(matrix, [*batch_shape, 1, 1]) if batch_shape else matrix


def clamp(
    input: Tensor, min: Any = None, max: Any = None, output: Tensor = None, name: str | None = None
) -> Tensor:
    """As in 1.x, a missing `min` is zero, not minus infinity."""
    return deliver(paddle.clip(input, 0.0 if min is None else min, max, name), output)


def nonzero(input: Tensor, as_tuple: bool = False) -> Tensor:
    """The coordinates of the elements that are not zero, as rows or as one column for each axis."""
    rows = paddle.nonzero(input)
    return tuple(rows[:, axis : axis + 1] for axis in range(len(input.shape))) if as_tuple else rows


def unique(x: Tensor, dtype: str = "int32") -> Tensor:
    """The distinct values in the order in which they first appear, and each element's place among them."""
    return unique_with_counts(x, dtype)[:2]


def unique_with_counts(x: Tensor, dtype: str = "int32") -> Tensor:
    """The distinct values in their first order, each element's place among them, and their counts."""
    values, firsts, places, counts = paddle.unique(x, True, True, True)
    order = paddle.argsort(firsts)
    places = declare_shape(paddle.gather(paddle.argsort(order), places).astype(dtype), x.shape)
    return without_gradient(
        [paddle.gather(values, order), places, paddle.gather(counts, order).astype(dtype)]
    )


def hash_ids(input: Tensor, hash_size: int, num_hash: int = 1, name: str | None = None) -> Tensor:
    """`num_hash` xxHash values of each row, each below `hash_size`."""
    return without_gradient(
        run_operator("hash", {"X": input}, {"Out": input.dtype}, num_hash=num_hash, mod_by=hash_size)
    )


def add_position_encoding(input: Tensor, alpha: float, beta: float, name: str | None = None) -> Tensor:
    """`alpha * input + beta * encoding`, with sines in the first half of a row and cosines in the second."""
    weights = {"alpha": float(alpha), "beta": float(beta)}
    return run_operator("add_position_encoding", {"X": input}, {"Out": input.dtype}, **weights)


def similarity_focus(input: Tensor, axis: int, indexes: Any, name: str | None = None) -> Tensor:
    """A mask of the largest elements of the chosen slices, at most one in each row and column."""
    return without_gradient(
        run_operator("similarity_focus", {"X": input}, {"Out": input.dtype}, axis=axis, indexes=indexes)
    )


def derived_once(x: Tensor) -> Tensor:
    """The same values. As in 1.x, a gradient penalty takes the gradient that arrives here for a constant."""
    return paddle.concat([x])  # `gradients` stops at every concat.
