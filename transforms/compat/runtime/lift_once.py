"""What a builder draws, reads or prints, which it did only once in 1.x."""

from __future__ import annotations

import copy
import pickle
from typing import Any

import paddle

from .lift_lazy import AlreadyRead, current_call, is_read_once
from .lift_values import has_changed, pickled


class FirstResult:
    """A value that each call of a builder gets as it was at first, even if the builder changes it."""

    LARGE = 2**16

    def __init__(self, value: Any) -> None:
        self.value, self.is_new = value, True
        self.content: Any = pickled(value)
        if self.content is None and isinstance(value, (list, dict, set)):
            self.content = copy.copy(value)

    def take(self) -> Any:
        if self.is_new:
            self.is_new = False
        elif is_read_once(self.value):
            return AlreadyRead(self.value)
        elif self.content is not None and has_changed(self.value, self.content):
            is_pickle = isinstance(self.content, bytes)
            self.value = pickle.loads(self.content) if is_pickle else copy.copy(self.content)
        elif len(self.content or ()) > self.LARGE:
            self.content = None  # The builder leaves it alone, and comparing on every step would be slow.
        return self.value


def once(compute: Any) -> Any:
    """What `compute()` gave at this point of the model's first call.

    A 1.x builder ran once, and `forward` runs on every step: this keeps it from drawing or printing again.
    """
    call = current_call()
    if call is None:
        return compute()
    value = call.remembered(compute.__code__, lambda: FirstResult(compute())).take()
    if any(map(paddle.is_tensor, value if isinstance(value, (list, tuple)) else [value])):
        raise TypeError(
            "`once` would give the tensor of the first call on every batch. Take it off this call, and put "
            "it round what that draws, reads or prints."
        )
    return value


def append_once(items: list[Any], item: Any) -> None:
    once(lambda: items.append(item))
