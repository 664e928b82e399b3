"""Hooks cannot see the operators of Paddle's inference engine, so only its results are recorded."""

from __future__ import annotations

from typing import Any

from .frames import current_stack
from .runtime import core, intercept
from .session import Session

_READERS = (
    ("PaddleInferTensor", "copy_to_cpu"),
    ("ZeroCopyTensor", "copy_to_cpu"),
    ("PaddleTensor", "as_ndarray"),
)


def install(session: Session) -> None:
    def on_result(original: Any, tensor: Any) -> Any:
        array, stack = original(tensor), current_stack()
        session.stop_if_done()
        if session.begin_pass(type(tensor)):
            with session.internal_work():
                number = session.add("value", "the predictor", array, stack)
                session.add("output", "read", array, stack, inputs=(number,))
        return array

    for kind, method in _READERS:
        if hasattr(core, kind):
            intercept(getattr(core, kind), method, on_result)
