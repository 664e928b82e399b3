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


class Workers:
    """Collectives on the variables of a scope. They run eagerly, between two runs of a program."""

    def __init__(self, place: Any, scope: Any) -> None:
        self.place, self.scope = place, scope
        self.rank, self.count = paddle.distributed.get_rank(), paddle.distributed.get_world_size()

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        with paddle.base.dygraph.guard(self.place):
            if not paddle.distributed.is_initialized():
                paddle.distributed.init_parallel_env()
            yield

    def gather(self, value: Any) -> list[Any]:
        """Each worker's value, in the order of their ranks."""
        values: list[Any] = []
        with self._connected():
            paddle.distributed.all_gather_object(values, value)
        return values

    def broadcast(self, names: Iterable[str]) -> None:
        """Gives every worker the values of the first."""
        with self._connected():
            for name in names:
                held = self.scope.find_var(name).get_tensor()
                value = paddle.to_tensor(np.array(held), place=self.place)
                paddle.distributed.broadcast(value, 0)
                held.set(value.numpy(), self.place)

    def add_up(self, variable: Any) -> None:
        """Makes a gradient the sum of all the workers' gradients."""
        held = self.scope.find_var(variable.name)
        if variable.type == paddle.base.core.VarDesc.VarType.SELECTED_ROWS:
            table = held.get_selected_rows()
            rows, values = zip(*self.gather((table.rows(), np.array(table.get_tensor()))))
            table.set_rows([row for part in rows for row in part])
            table.get_tensor().set(np.concatenate(values), self.place)
            return
        with self._connected():
            shared = paddle.Tensor(held.get_tensor(), self.place)
            paddle.distributed.all_reduce(shared)
            held.get_tensor()._share_data_with(shared.get_tensor())
