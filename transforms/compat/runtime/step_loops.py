"""Recurrences whose step is written once, inside a `with` block."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import paddle

from .basics import Tensor, run_operator
from .control_flow import While, array_write, create_array
from .creation import fill_constant_batch_size_like
from .sequences import lod_reset


class StepLoop:
    """A loop that keeps every step's values in tensor arrays, so that gradients can go back through it."""

    def __init__(self) -> None:
        self.program = paddle.static.default_main_program()
        self.memories: dict[str, Any] = {}
        self.outputs: list[Any] = []

    @contextlib.contextmanager
    def steps(self, is_test: bool = False) -> Iterator[None]:
        """Inside it, `time` is the number of the step, and `goes_on` has to be kept up to date."""
        self.outer_block, self.is_test = self.program.current_block_idx, is_test
        self.count = paddle.zeros([1], "int64")
        self.goes_on = paddle.full([1], True, "bool")
        with While(self.goes_on, is_test).block():
            self.time = paddle.assign(self.count)
            self.next_time = self.time + 1
            yield
            paddle.assign(self.next_time, self.count)

    @contextlib.contextmanager
    def before_loop(self) -> Iterator[None]:
        """What is built in here runs once, before the first step."""
        inner_block, self.program.current_block_idx = self.program.current_block_idx, self.outer_block
        yield
        self.program.current_block_idx = inner_block

    def stop_after(self, steps: Tensor) -> None:
        paddle.assign(self.next_time < steps, self.goes_on)

    def remember(self, first: Tensor) -> Tensor:
        """A value that `update_memory` hands from each step to the next."""
        with self.before_loop():
            # Without gradients, the latest value is all that has to be kept.
            held = paddle.assign(first) if self.is_test else array_write(first, paddle.zeros([1], "int64"))
        value = paddle.assign(held) if self.is_test else paddle.tensor.array_read(held, self.time)
        self.memories[value.name] = held
        return value

    def update_memory(self, mem: Tensor, var: Tensor) -> None:
        if self.is_test:
            paddle.assign(var, self.memories[mem.name])
        else:
            array_write(var, self.next_time, self.memories[mem.name])

    def last(self, memory: Tensor) -> Tensor:
        """After the loop: what the last step handed on."""
        held = self.memories[memory.name]
        return held if self.is_test else paddle.tensor.array_read(held, self.count)

    def output(self, *outputs: Tensor) -> None:
        for value in outputs:
            with self.before_loop():
                array = create_array(value.dtype)
            self.outputs.append(array_write(value, self.time, array))

    def stacked(self, length: int = -1) -> list[Tensor]:
        """After the loop: each output, with the steps as its first dimension."""
        stack = paddle.tensor.manipulation.tensor_array_to_tensor
        results = [stack(array, 0, use_stack=True)[0] for array in self.outputs]
        for result, array in zip(results, self.outputs):
            result.desc.set_shape([length, *array.shape])
        return results


class StaticRNN(StepLoop):
    """Runs the block of `with rnn.step():` along the first dimension of its inputs."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self.seq_len: int | None = None
        self.sources: dict[str, Tensor] = {}

    def step(self) -> Any:
        return self.steps()

    def step_input(self, x: Tensor) -> Tensor:
        if self.seq_len is None:
            self.seq_len = x.shape[0]
            with self.before_loop():
                length = paddle.shape(x)[:1].astype("int64")
                length.stop_gradient = True
            self.stop_after(length)
        current = paddle.gather(x, self.time).squeeze(0)
        self.sources[current.name] = x
        return current

    def memory(
        self,
        init: Tensor = None,
        shape: Any = None,
        batch_ref: Tensor = None,
        init_value: float = 0.0,
        init_batch_dim_idx: int = 0,
        ref_batch_dim_idx: int = 1,
    ) -> Tensor:
        if init is None:
            with self.before_loop():
                # A step's input stands for the whole input here.
                whole = self.sources.get(batch_ref.name, batch_ref)
                init = fill_constant_batch_size_like(
                    whole, shape, batch_ref.dtype, init_value, ref_batch_dim_idx, init_batch_dim_idx
                )
        return self.remember(init)

    def step_output(self, o: Tensor) -> None:
        self.output(o)

    def __call__(self) -> Any:
        results = self.stacked(self.seq_len or -1)
        return results[0] if len(results) == 1 else results


class DynamicRNN(StepLoop):
    """Runs the block of `with rnn.block():` along sequences of unequal length.

    Inside it the sequences are sorted, longest first, and a step only sees those that have not ended.
    """

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self.ranking: Any = None

    def block(self) -> Any:
        return self.steps()

    def _make(self, operator: str, inputs: dict[str, Any], kind: str, dtype: Any, **attributes: Any) -> Any:
        block = self.program.current_block()
        name = paddle.utils.unique_name.generate(operator)
        made = block.create_var(name=name, type=getattr(paddle.base.core.VarDesc.VarType, kind), dtype=dtype)
        block.append_op(type=operator, inputs=inputs, outputs={"Out": made}, attrs=attributes)
        return made

    def _ranked(self, operator: str, x: Any, **inputs: Any) -> Tensor:
        return run_operator(operator, {"X": x, "RankTable": self.ranking, **inputs}, {"Out": x.dtype})

    def step_input(self, x: Tensor, level: int = 0) -> Tensor:
        is_first = self.ranking is None
        with self.before_loop():
            if is_first:
                self.ranking = self._make("lod_rank_table", {"X": x}, "LOD_RANK_TABLE", None, level=level)
                self.ranking.stop_gradient = True
                longest = run_operator("max_sequence_len", {"RankTable": self.ranking}, {"Out": "int64"})
            inputs = {"X": x, "RankTable": self.ranking}
            steps = self._make("lod_tensor_to_array", inputs, "LOD_TENSOR_ARRAY", x.dtype)
        if is_first:
            self.first_input = steps
            self.stop_after(longest)
        return paddle.tensor.array_read(steps, self.time)

    def static_input(self, x: Tensor) -> Tensor:
        """All of `x` at every step, for the sequences that have not ended."""
        with self.before_loop():
            ordered = self._ranked("reorder_lod_tensor_by_rank", x)
        return self._ranked("shrink_rnn_memory", ordered, I=self.time)

    def memory(
        self,
        init: Tensor = None,
        shape: Any = None,
        value: float = 0.0,
        need_reorder: bool = False,
        dtype: Any = "float32",
    ) -> Tensor:
        with self.before_loop():
            if init is None:
                first_step = paddle.tensor.array_read(self.first_input, paddle.zeros([1], "int64"))
                init = fill_constant_batch_size_like(first_step, [-1, *shape], dtype, value)
            elif need_reorder:
                init = self._ranked("reorder_lod_tensor_by_rank", init)
        whole = self.remember(init)
        running = self._ranked("shrink_rnn_memory", whole, I=self.time)
        self.memories[running.name] = self.memories[whole.name]
        return running

    def update_memory(self, ex_mem: Tensor, new_mem: Tensor) -> None:
        super().update_memory(ex_mem, new_mem)

    def __call__(self) -> Any:
        results = [self._ranked("array_to_lod_tensor", array) for array in self.outputs]
        # The gradient needs the lengths too. Many 2.x operators drop them, and this puts them back.
        results = [lod_reset(result, result) for result in results]
        return results[0] if len(results) == 1 else results
