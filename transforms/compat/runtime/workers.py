"""The processes that `python -m paddle.distributed.launch` starts, and what they exchange."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import paddle


def cuda_places(device_ids: Any = None) -> list[Any]:
    """The GPUs that a step is dealt out to. Under the launcher there is one for each worker."""
    workers = paddle.distributed.get_world_size()
    if workers > 1:
        return [paddle.static.cuda_places()[0]] * workers
    return list(paddle.static.cuda_places(device_ids))


class DistributeTranspilerConfig:
    """Only `mode` is read. The launcher now chooses how the workers talk."""

    mode = "pserver"


class DistributeTranspiler:
    """In "nccl2" mode it connected the trainers, which a data-parallel program now does at its first step."""

    def __init__(self, config: DistributeTranspilerConfig | None = None) -> None:
        self.config = config or DistributeTranspilerConfig()

    def transpile(self, *args: Any, **kwargs: Any) -> None:
        if self.config.mode != "nccl2":
            raise NotImplementedError(f"The mode {self.config.mode!r} needs paddle.distributed.fleet.")


class Workers:
    """Collectives on the variables of a scope. They run eagerly, between two runs of a program."""

    def __init__(self, place: Any, scope: Any) -> None:
        self.place, self.scope = place, scope
        self.rank, self.count = paddle.distributed.get_rank(), paddle.distributed.get_world_size()

    def share_of(self, places: int) -> range:
        """Which batches of a step this worker takes."""
        size, left = divmod(places, self.count)
        if left:
            raise ValueError(
                f"{self.count} workers cannot share {places} places: "
                f"give the script a multiple of {self.count}, as with CPU_NUM."
            )
        return range(self.rank * size, (self.rank + 1) * size)

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        with paddle.base.dygraph.guard(self.place):
            if not paddle.distributed.is_initialized():
                paddle.distributed.init_parallel_env()
            yield

    def gather(self, items: list[Any]) -> list[Any]:
        """The items of all the workers, in the order of their ranks."""
        shares: list[Any] = []
        with self._connected():
            paddle.distributed.all_gather_object(shares, items)
        return [item for share in shares for item in share]

    def broadcast(self, names: Iterable[str]) -> None:
        """Gives every worker the values of the first."""
        with self._connected():
            for name in names:
                held = self.scope.find_var(name).get_tensor()
                value = paddle.to_tensor(np.array(held), place=self.place)
                paddle.distributed.broadcast(value, 0)
                held.set(value.numpy(), self.place)

    def add_up(self, names: Iterable[str]) -> None:
        """Gives every worker the sums of all their values."""
        with self._connected():
            for name in names:
                held = self.scope.find_var(name).get_tensor()
                shared = paddle.Tensor(held, self.place)
                paddle.distributed.all_reduce(shared)
                held._share_data_with(shared.get_tensor())
