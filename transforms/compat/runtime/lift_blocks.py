"""The blocks of `Switch` and `StaticRNN` as Python conditions and loops in a section."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import Any

import paddle

from .basics import Tensor, size_along
from .lift_lazy import running_call


class FirstMatch:
    """`if switch.case(condition):` is true for the first condition that holds, and `default()` for none."""

    def __init__(self, name: str | None = None) -> None:
        self.is_settled = False

    def __enter__(self) -> FirstMatch:
        return self

    def __exit__(self, *error: Any) -> None:
        """Nothing is left to do."""

    def case(self, condition: Tensor) -> bool:
        call: Any = running_call()
        if call.run.is_example:
            return True  # Each branch makes its counters.
        return paddle.in_dynamic_mode() and bool(condition) and self.default()

    def default(self) -> bool:
        was_settled, self.is_settled = self.is_settled, True
        return not was_settled


class Recurrence:
    """`for _ in rnn.step():` runs its body along the first axis of the inputs."""

    def __init__(self, name: str | None = None) -> None:
        self.seq_len, self.time = 1, 0
        self.outputs: list[list[Tensor]] = []
        self.next_memories: list[Tensor] = []
        self.sources: dict[int, Tensor] = {}

    def step(self) -> Iterator[int]:
        call: Any = running_call()
        before = collections.Counter(call.counts)
        while self.time < self.seq_len:
            call.counts = collections.Counter(before)  # Every step finds the layers of the first.
            self.memories: list[Tensor] = []
            self.outputs.append([])
            yield self.time
            self.time += 1

    def step_input(self, x: Tensor) -> Tensor:
        if x.shape[0] < 0:
            raise NotImplementedError(
                "To export a recurrence, declare its inputs with a fixed number of steps."
            )
        self.seq_len, current = x.shape[0], x[self.time]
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

    def update_memory(self, mem: Tensor, var: Tensor) -> None:
        self.next_memories[[id(memory) for memory in self.memories].index(id(mem))] = var

    def output(self, *outputs: Tensor) -> None:
        self.outputs[-1] += outputs

    def step_output(self, o: Tensor) -> None:
        self.output(o)

    def __call__(self) -> Any:
        results = [paddle.stack(list(column)) for column in zip(*self.outputs)]
        return results[0] if len(results) == 1 else results


def passes_through(block: Any) -> Iterator[Any]:
    """For code that static scripts share: enters a block of a graph once, or follows its eager form."""
    if hasattr(block, "__enter__"):
        with block:
            yield None
    else:
        yield from [None] * block if isinstance(block, bool) else block
