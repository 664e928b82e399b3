"""Operations along axes."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F

from .arithmetic import divide
from .basics import Tensor, as_rows, is_integer, keep_one_dimension
from .sequences import with_lengths_of


def reduce_sum(input: Tensor, dim: Any = None, keep_dim: bool = False, name: str | None = None) -> Tensor:
    """A sum in the type of `input`, and of shape [1] where no axis is left."""
    dtype = "int32" if input.dtype == paddle.int32 else None
    return keep_one_dimension(paddle.sum(input, dim, dtype, keep_dim, name))


def reduce_any_rows(reduction: str, input: Tensor, dim: Any = None, keep_dim: bool = False) -> Tensor:
    """Also takes a tensor without rows, which 2.6 refuses. It gains a row that changes no result."""
    if reduction == "mean":
        total, count = (reduce_any_rows("sum", x, dim, keep_dim) for x in (input, paddle.ones_like(input)))
        return divide(total, count)
    # `pad` takes its value as a float32.
    largest = paddle.iinfo(input.dtype).max * (1 - 2**-24) if is_integer(input) else float("inf")
    neutral = float({"sum": 0, "prod": 1, "max": -largest, "min": largest}[reduction])
    axes = [] if dim is None else paddle.utils.flatten(dim)
    keeps_rows = len(axes) > 0 and 0 not in [axis % input.ndim for axis in axes]
    if not paddle.in_dynamic_mode():
        padded = F.pad(input, [0, 1] + [0, 0] * (input.ndim - 1), value=neutral)
    else:
        row = paddle.full([1, *input.shape[1:]], neutral, input.dtype)
        padded = paddle.concat([input, row]) if input.shape[0] > 0 else row
    reduce: Any = reduce_sum if reduction == "sum" else getattr(paddle, reduction)
    result = keep_one_dimension(reduce(padded, dim, keep_dim))
    return result[:-1] if keeps_rows else result


def reduce_mean(input: Tensor, dim: Any = None, keep_dim: bool = False, name: str | None = None) -> Tensor:
    """A mean that also takes integers, and is of shape [1] where no axis is left."""
    if not is_integer(input):
        return keep_one_dimension(paddle.mean(input, dim, keep_dim, name))
    return divide(reduce_sum(input, dim, keep_dim, name), reduce_sum(paddle.ones_like(input), dim, keep_dim))


def cumsum(x: Tensor, axis: int | None = None, exclusive: Any = None, reverse: Any = None) -> Tensor:
    """Running sums, along the last axis by default. `exclusive` leaves each element out of its own."""
    axis = (-1 if axis is None else axis) % len(x.shape)
    terms = x.flip(axis) if reverse else x
    if exclusive:
        shifted = paddle.concat([paddle.zeros_like(paddle.slice(terms, [axis], [0], [1])), terms], axis)
        terms = paddle.zeros_like(terms) + paddle.slice(shifted, [axis], [0], [-1])  # With any lengths
    sums = paddle.cumsum(terms, axis)
    sums = sums if sums.dtype == x.dtype else sums.astype(x.dtype)  # Paddle 3 widens int32.
    return sums.flip(axis) if reverse else sums


def topk(input: Tensor, k: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The largest values and their indices. As in 1.x, no gradient flows through the values."""
    values, indices = paddle.topk(input, k, name=name)
    values.stop_gradient = True
    return values, indices


def argsort(
    input: Tensor, axis: int = -1, descending: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The sorted values and their indices. As in 1.x, a graph gives the values no gradient."""
    values = paddle.sort(input, axis, descending, name)
    if not paddle.in_dynamic_mode():
        values.stop_gradient = True
    return values, paddle.argsort(input, axis, descending)


def l2_normalize(x: Tensor, axis: int, epsilon: float = 1e-12, name: str | None = None) -> Tensor:
    """Unlike F.normalize, it adds `epsilon` under the root."""
    squares = paddle.sum(paddle.square(x), axis if len(x.shape) > 1 else 0, keepdim=True)
    return paddle.divide(x, paddle.sqrt(squares + epsilon))


def cos_sim(X: Tensor, Y: Tensor) -> Tensor:
    """The cosine of each row of `X` with that row of `Y`, or with its only row, in shape [N, 1].

    A length counts as 1e-4 at least, so that a row of zeros gives 0.
    """
    x, y = as_rows(X), as_rows(Y)
    # In float32, paddle.sqrt rounds the last entries in another way, so equal rows would not tie.
    squares = (paddle.sum(paddle.square(rows), 1, keepdim=True).astype("float64") for rows in (x, y))
    squares = (square + paddle.clip(1e-8 - square, min=0.0).detach() for square in squares)
    x_length, y_length = (paddle.sqrt(square).astype(x.dtype) for square in squares)
    return with_lengths_of(X, paddle.sum(x * y, 1, keepdim=True) / (x_length * y_length))
