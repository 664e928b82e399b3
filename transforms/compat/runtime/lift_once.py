"""What a builder draws, reads or prints, which it did only once in 1.x."""

from __future__ import annotations

from typing import Any

from .lift_lazy import current_call, is_handle
from .lift_values import Snapshot, TensorWalk


def refuse_result(tensor: Any, path: tuple[Any, ...]) -> Any:
    if not (is_handle(tensor) or tensor.persistable):
        raise TypeError(
            "`once` would give the tensor of the first call on every batch. Take it off this call, and put "
            "it round what that draws, reads or prints."
        )
    return tensor


class FirstResult:
    """A value that each call of a builder gets as it was at first, even if the builder changes it."""

    def __init__(self, value: Any) -> None:
        self.snapshot: Any = Snapshot(refuse_result)
        self.unused, self.kept = [value], self.snapshot(value)
        self.changing: set[int] = set()

    def take(self) -> Any:
        if self.unused:
            return self.unused.pop()
        if self.snapshot:
            self.changing, self.snapshot = self.snapshot.unshare_changed(), None
        return TensorWalk(refuse_result, True, self.changing)(self.kept)


def once(compute: Any) -> Any:
    """What `compute()` gave at this point of the model's first call.

    A 1.x builder ran once, and `forward` runs on every step: this keeps it from drawing or printing again.
    """
    call = current_call()
    if call is None:
        return compute()
    return call.remembered(compute.__code__, lambda: FirstResult(compute())).take()


def append_once(items: list[Any], item: Any) -> None:
    once(lambda: items.append(item))
