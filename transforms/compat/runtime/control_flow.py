"""Loops, tensor arrays and row-wise branches in a graph."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import paddle

from .basics import Tensor, run_operator


def run_operators_in_order() -> None:
    """Otherwise 2.6 may read a loop's counter while the loop's gradient is counting it down again."""
    paddle.set_flags({"FLAGS_new_executor_sequential_run": True})


class While(paddle.static.nn.control_flow.While):
    """`with While(cond).block():` repeats the block for as long as the variable `cond` holds true."""

    def __init__(self, cond: Tensor, is_test: bool = False, name: str | None = None) -> None:
        super().__init__(cond, is_test, name)
        run_operators_in_order()


def create_array(dtype: Any) -> Any:
    """A tensor array that is empty at each run. One from paddle.tensor keeps the last run's length."""
    array = paddle.tensor.create_array(dtype)
    if not paddle.in_dynamic_mode():
        empty = paddle.tensor.create_array(dtype)
        empty.stop_gradient = True
        array.block.append_op(type="assign", inputs={"X": empty}, outputs={"Out": array})
        array.stop_gradient = False
    return array


def array_write(x: Tensor, i: Tensor, array: Any = None) -> Any:
    """Sets `array[i]`. With paddle.tensor.array_write, one constant stops the whole array's gradient."""
    array = create_array(x.dtype) if array is None else array
    if paddle.in_dynamic_mode():
        return paddle.tensor.array_write(x, i, array)
    was_stopped = array.stop_gradient
    paddle.tensor.array_write(x, i, array)
    array.stop_gradient = was_stopped
    return array


def tensor_array_to_tensor(
    input: Any, axis: int = 1, name: str | None = None, use_stack: bool = False
) -> Any:
    """The entries joined along `axis`, and the size of each."""
    if isinstance(input, list):  # In dygraph, and in a layer that is being exported
        joined = (paddle.stack if use_stack else paddle.concat)(input, axis)
        return joined, paddle.to_tensor([entry.shape[axis] for entry in input], "int64")
    joined, _ = paddle.tensor.manipulation.tensor_array_to_tensor(input, axis, use_stack, name)

    # In a graph, 2.6 leaves the sizes empty.
    def measure(index: Tensor, sizes: Tensor) -> list[Tensor]:
        size = paddle.shape(paddle.tensor.array_read(input, index))[axis].reshape([1])
        return [index + 1, paddle.scatter(sizes, index, size)]

    count = paddle.tensor.array_length(input)
    start = [paddle.zeros([1], "int64"), paddle.zeros([count], "int32")]
    return joined, paddle.static.nn.while_loop(lambda index, _: index < count, measure, start)[1]


class IfElse:
    """Sends each row through one of two blocks, by a condition of shape [rows, 1]."""

    def __init__(self, cond: Tensor, name: str | None = None) -> None:
        self.cond = cond
        self.outputs: dict[bool, list[Tensor]] = {True: [], False: []}
        self.parts: dict[str, Any] = {}

    @contextlib.contextmanager
    def _branch(self, side: bool) -> Iterator[None]:
        self.side = side
        yield
        del self.side

    def true_block(self) -> Any:
        return self._branch(True)

    def false_block(self) -> Any:
        return self._branch(False)

    def input(self, x: Tensor) -> Tensor:
        """The rows of `x` that take this block."""
        if x.name not in self.parts:
            kinds = {"OutFalse": x.dtype, "OutTrue": x.dtype}
            self.parts[x.name] = run_operator("split_lod_tensor", {"X": x, "Mask": self.cond}, kinds, level=0)
        return self.parts[x.name][self.side]

    def output(self, *outs: Tensor) -> None:
        self.outputs[self.side] += outs

    def __call__(self) -> list[Tensor]:
        """The outputs of both blocks, with the rows back in their places."""
        if not all(self.outputs.values()):
            return self.outputs[True] or self.outputs[False]
        merged = []
        for chosen, other in zip(self.outputs[True], self.outputs[False]):
            inputs = {"X": self.cond, "Mask": self.cond, "InTrue": chosen, "InFalse": other}
            merged.append(run_operator("merge_lod_tensor", inputs, {"Out": chosen.dtype}, level=0))
        return merged
