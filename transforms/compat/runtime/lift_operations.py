"""Operations that 1.x computed in one way in a graph and in another in dygraph, as the graph did."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F

from .arithmetic import elementwise, operate, operate_by_mode, operate_by_row
from .basics import Tensor, is_tensor, size_along
from .layers import dropout
from .lift_lazy import current_call, in_static_program, is_training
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


def extreme(reduce: Any, x: Tensor, axis: Any, keepdim: bool) -> Tensor:
    """Each entry that ties gets the whole gradient, as in 1.x. Paddle 3 divides it among them."""
    result = reduce(x, axis, keepdim)
    if not is_trained_on_paddle_3(x):
        return result
    ties = (x == reduce(x, axis, True)).astype(x.dtype).sum(axis, keepdim=keepdim)
    result.register_hook(lambda gradient: gradient * ties)
    return result.clone()


def max_of(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return extreme(paddle.max, x, axis, keepdim)


def min_of(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return extreme(paddle.min, x, axis, keepdim)


def is_trained_on_paddle_3(*tensors: Any) -> bool:
    has_gradient = any(is_tensor(x) and not x.stop_gradient for x in tensors)
    return has_gradient and paddle.in_dynamic_mode() and paddle.version.major != "2"


def right_at_ties(result: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Of equal operands the right one gets the whole gradient, as in 1.x. Paddle 3 gives each a half."""
    if not is_trained_on_paddle_3(x, y):
        return result
    return paddle.where(x == y, y.astype(result.dtype), result)


def maximum_of(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return right_at_ties(paddle.maximum(x, y), x, y)


def minimum_of(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return right_at_ties(paddle.minimum(x, y), x, y)


def clip_of(x: Tensor, min: Any = None, max: Any = None, name: str | None = None) -> Tensor:
    """An entry at a bound gets no gradient, as in 1.x. Paddle 3 gives it one."""
    for bound in (min, max):
        if bound is not None and is_trained_on_paddle_3(x):
            x = paddle.where(x == float(bound), x.detach(), x)
    return paddle.clip(x, min, max)


# For each place in the code, the axes at which its operands have had to be lined up
LINED_UP_AT: dict[Any, set[int]] = {}


def axis_by_earlier_batches(place: Any, x: Tensor, y: Tensor) -> int:
    """0 if `y` is a batch, else -1. A width can equal the batch size, and then only other batches tell."""
    earlier, (short, long) = LINED_UP_AT.setdefault(place, set()), sorted([x.shape, y.shape], key=len)
    if len(x) == len(y) == 1:
        return -1 if y.persistable else 0
    if len(x) != len(y) or y.persistable:
        earlier.add(-1)
        return -1
    if short != long[-len(short) :]:
        earlier.add(0)
        return 0
    if len(earlier) != 1:
        raise ValueError(
            f"The shapes {x.shape} and {y.shape} fit at their first axes and at their last. Write the plain "
            "operator here. If both are batches, first unsqueeze the shorter one at its end."
        )
    return min(earlier)


def operate_by_batch(x: Any, symbol: str, y: Any) -> Any:
    """`operate_by_row`, for a `y` whose first size has been that of `x` on every batch, and on the zeros."""
    call: Any = current_call()
    are_tensors = is_tensor(x) and is_tensor(y)
    if not (are_tensors and paddle.in_dynamic_mode() and 0 != x.ndim != y.ndim != 0):
        return operate_by_row(x, symbol, y)
    if call is None:
        caller = sys._getframe(1)
        axis = axis_by_earlier_batches((caller.f_code, caller.f_lasti), x, y)
        return elementwise(lambda x, y: operate(x, symbol, y), x, y, axis)
    run = getattr(call, "run", None)
    is_batch = call.remembered("lined up", lambda: [run is None or run.program.has_open_batch()])
    is_batch[0] &= len(x) == len(y) and not y.persistable
    if run and is_batch[0]:
        call.section.reads_shapes = True  # Larger zeros tell a batch from a width that equals it.
    return elementwise(lambda x, y: operate(x, symbol, y), x, y, 0 if is_batch[0] else -1)


def sum_by_batch(terms: Any, start: Any = 0) -> Any:
    """Python's `sum`, with the `+` of `operate_by_batch`."""
    for term in terms:
        start = operate_by_batch(start, "+", term)
    return start


def operate_in_any_mode(x: Any, symbol: str, y: Any) -> Any:
    """`operate_by_mode`, where a lifted model counts as a graph."""
    return (operate_by_batch if current_call() else operate_by_mode)(x, symbol, y)


def dropout_in_any_mode(
    x: Tensor,
    dropout_prob: float,
    is_test: bool = False,
    seed: int | None = None,
    name: str | None = None,
    dropout_implementation: str = "downgrade_in_infer",
) -> Tensor:
    """`dropout`, which in a lifted model goes by `is_test` and by the model's mode."""
    if current_call() is None:
        return dropout(**locals())
    mode = dropout_implementation.replace("downgrade", "downscale")
    return F.dropout(x, dropout_prob, training=is_training() and not is_test, mode=mode)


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
