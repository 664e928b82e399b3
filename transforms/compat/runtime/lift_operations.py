"""Operations that 1.x computed in one way in a graph and in another in dygraph, as the graph did."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

from .basics import Tensor, is_tensor, size_along
from .lift_lazy import current_call, in_static_program
from .lift_lengths import Padding, lengths_of
from .lift_open_sizes import graph_reshape
from .lift_values import rebind
from .shapes import reshape


def sort_without_gradient(
    input: Tensor, axis: int = -1, descending: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The sorted values and their indices."""
    values = paddle.sort(input, axis, descending)
    values.stop_gradient = True
    return values, paddle.argsort(input, axis, descending)


def reshape_variable(
    x: Tensor, shape: Any, actual_shape: Tensor = None, inplace: bool = False, name: str | None = None
) -> Tensor:
    """paddle.reshape. `actual_shape` overrides `shape`, and with `inplace` the result becomes `x`."""
    if in_static_program():
        return reshape(x, shape, actual_shape, inplace, name)
    run = getattr(current_call(), "run", None)
    is_zeros = run is not None and run.is_example and is_tensor(actual_shape) and not actual_shape.any()
    is_overridden = actual_shape is not None and not any(map(is_tensor, paddle.utils.flatten(shape)))
    result = graph_reshape(x, actual_shape if is_overridden and not is_zeros else shape)
    return rebind(x, result) if inplace and not x.persistable else result


def plain_sizes(sizes: Any) -> Any:
    """In some lists of sizes, eager Paddle 3 refuses or misreads a tensor of shape [1]."""
    is_list = isinstance(sizes, (list, tuple)) and paddle.in_dynamic_mode()
    return [size.item() if is_tensor(size) else size for size in sizes] if is_list else sizes


def print_tensor(input: Tensor, first_n: int = -1, message: str | None = None, **options: Any) -> Tensor:
    call: Any = current_call()
    printed = call.remembered("printed", lambda: [0])
    if paddle.in_dynamic_mode() and not call.run.is_example:
        printed[0] += 1
        if first_n < 0 or printed[0] <= first_n:
            print(message or "", input)
    return input


def eager_add_position_encoding(input: Tensor, alpha: float, beta: float, name: str | None = None) -> Tensor:
    """`alpha * input + beta * encoding`, with sines in the first half of a row and cosines in the second."""
    if len(input.shape) == 2:
        padding = Padding(lengths_of(input))
        steps = padding.rows(padding.steps + 0 * padding.lengths)
    else:
        steps = paddle.arange(size_along(input, 1))
    half = input.shape[-1] // 2
    periods = 10000 ** (np.arange(half) / (half - 1)) if half > 1 else np.array([10000.0])
    angles = steps.astype(input.dtype).unsqueeze(1) / paddle.assign(periods.astype("float32")).astype(
        input.dtype
    )
    return alpha * input + beta * paddle.concat([paddle.sin(angles), paddle.cos(angles)], 1)
