"""StaticRNN and DynamicRNN as Python loops in a section."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import Any

import numpy as np
import paddle

from .basics import Tensor, size_along
from .lift_current import current_run
from .lift_lazy import running_call
from .lift_lengths import Padding, levels_of, noted_levels, one_row_each, with_levels


class Recurrence:
    """`for _ in rnn.step():` runs its body along the first axis of the inputs."""

    def __init__(self, name: str | None = None) -> None:
        self.seq_len, self.time = -1, 0
        self.outputs: list[list[Tensor]] = []
        self.next_memories: list[Tensor] = []
        self.sources: dict[int, Tensor] = {}
        self.wholes: list[Tensor] = []

    def step(self) -> Iterator[int]:
        call: Any = running_call()
        before = collections.Counter(call.counts)
        while self.time < max(self.seq_len, 1):
            call.counts = collections.Counter(before)  # Every step finds the layers of the first.
            self.memories: list[Tensor] = []
            self.outputs.append([])
            self.inputs_taken = 0
            yield self.time
            self.time += 1
        if self.seq_len < 0:
            raise NotImplementedError("To export a recurrence, give an input a fixed number of steps.")

    def _whole(self, x: Tensor) -> Tensor:
        """What the first step was given here. After `x = rnn.step_input(x)`, later ones are given less."""
        self.wholes += [x] * (self.time == 0)
        self.inputs_taken += 1
        return self.wholes[self.inputs_taken - 1]

    def step_input(self, x: Tensor) -> Tensor:
        x = self._whole(x)
        # In an export, one input that knows its number of steps is enough.
        self.seq_len, current = max(self.seq_len, x.shape[0]), x[self.time]
        self.sources[id(current)] = x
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
        if self.time == 0:
            if init is None:
                shape = list(shape)
                whole = self.sources.get(id(batch_ref), batch_ref)
                shape[init_batch_dim_idx] = size_along(whole, ref_batch_dim_idx)
                init = paddle.full(shape, init_value, batch_ref.dtype)
            self.next_memories.append(init)
        # A copy, since `update_memory` tells memories apart by identity.
        self.memories.append(paddle.assign(self.next_memories[len(self.memories)]))
        return self.memories[-1]

    def _place_of(self, memory: Tensor) -> int:
        return [id(other) for other in self.memories].index(id(memory))

    def update_memory(self, mem: Tensor, var: Tensor) -> None:
        self.next_memories[self._place_of(mem)] = var

    def last(self, memory: Tensor) -> Tensor:
        """After the loop: what the last step handed on."""
        return self.next_memories[self._place_of(memory)]

    def output(self, *outputs: Tensor) -> None:
        self.outputs[-1] += outputs

    def step_output(self, o: Tensor) -> None:
        self.output(o)

    def stacked(self, length: int = -1) -> list[Tensor]:
        return [paddle.stack(list(column)) for column in zip(*self.outputs)]

    def __call__(self) -> Any:
        results = self.stacked()
        return results[0] if len(results) == 1 else results


class SequenceRecurrence(Recurrence):
    """`for _ in rnn.block():` runs its body along sequences of unequal length.

    Inside it the sequences are sorted, longest first, and a step only sees those that have not ended.
    """

    def block(self) -> Iterator[int]:
        run = current_run()
        self.outer_levels = run.levels
        try:
            for time in self.step():
                run.levels = {}  # The sorted sequences have other lengths.
                yield time
        finally:
            run.levels = self.outer_levels

    def _levels_outside(self, x: Tensor) -> Any:
        run = current_run()
        inner, run.levels = run.levels, self.outer_levels
        try:
            return levels_of(x)
        finally:
            run.levels = inner

    def _running(self) -> Tensor:
        return self.order[: int((self.lengths > self.time).sum())]

    def step_input(self, x: Tensor, level: int = 0) -> Tensor:
        x = self._whole(x)
        levels = self._levels_outside(x)
        if len(levels) > 1:
            raise NotImplementedError("Pad the inner sequences, and pass their lengths as another input.")
        if not hasattr(self, "lengths"):
            self.lengths, self.padding = levels[0], Padding(levels[0])
            self.order = paddle.to_tensor(np.argsort(-self.lengths.numpy(), kind="stable"))
            self.seq_len = int(self.lengths.max())
        return paddle.gather(x, paddle.gather(self.padding.starts.flatten(), self._running()) + self.time)

    def static_input(self, x: Tensor) -> Tensor:
        """All of `x` at every step, for the sequences that have not ended."""
        x = self._whole(x)
        is_flat = len(x) == len(self.lengths) and not noted_levels(x)
        lengths = self._levels_outside(one_row_each(x) if is_flat else x)[-1]
        kept = Padding(paddle.gather(lengths, self._running()))
        places = kept.rows(paddle.gather(Padding(lengths).starts, self._running()) + kept.steps)
        return with_levels(paddle.gather(x, places), [kept.lengths.flatten()], "static_input")

    def memory(  # type: ignore[override]
        self,
        init: Tensor = None,
        shape: Any = None,
        value: float = 0.0,
        need_reorder: bool = False,
        dtype: Any = "float32",
    ) -> Tensor:
        if self.time == 0:
            first = paddle.full([len(self.order), *shape], value, dtype) if init is None else init
            self.next_memories.append(paddle.gather(first, self.order) if need_reorder else first)
        self.memories.append(self.next_memories[len(self.memories)][: len(self._running())])
        return self.memories[-1]

    def update_memory(self, ex_mem: Tensor, new_mem: Tensor) -> None:
        super().update_memory(ex_mem, new_mem)

    def stacked(self, length: int = -1) -> list[Tensor]:
        step_starts = Padding(self.padding.mask.astype("int64").sum(0)).starts.flatten()
        places = self.padding.rows(paddle.argsort(self.order).unsqueeze(1) + step_starts)
        columns = (paddle.gather(paddle.concat(list(column)), places) for column in zip(*self.outputs))
        return [with_levels(column, [self.lengths]) for column in columns]
