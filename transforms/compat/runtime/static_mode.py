"""Static mode for a library's graph code, whose caller may be running dygraph."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import paddle

# For each enter_static_mode() that is still open, the state of dygraph, or None if that was off
_suspended: list[Any] = []


def enter_static_mode() -> None:
    """paddle.enable_static(), until the matching leave_static_mode()."""
    state = None
    if paddle.in_dynamic_mode():
        state = paddle.framework._dygraph_tracer(), paddle.get_device(), paddle.utils.unique_name.switch()
    _suspended.append(state)
    paddle.enable_static()


def leave_static_mode() -> None:
    """Goes back to the caller's mode. paddle.disable_static() alone forgets no_grad, device and names."""
    state = _suspended.pop()
    if state is not None:
        tracer, device, names = state
        paddle.disable_static()
        paddle.base.framework.global_var._dygraph_tracer_ = tracer
        paddle.set_device(device)
        paddle.utils.unique_name.switch(*names)


def in_static_mode(function: Callable[..., Any]) -> Callable[..., Any]:
    """Runs a function in static mode, as all of 1.x ran, and leaves its caller's mode as it was."""

    def run(step: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        enter_static_mode()
        try:
            return step(*args, **kwargs)
        finally:
            leave_static_mode()

    def call(*args: Any, **kwargs: Any) -> Any:
        return run(function, *args, **kwargs)

    def generate(*args: Any, **kwargs: Any) -> Iterator[Any]:
        steps = function(*args, **kwargs)
        resume, given = steps.send, None
        while True:
            try:
                item = run(resume, given)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            try:
                resume, given = steps.send, (yield item)
            except BaseException as error:
                resume, given = steps.throw, error

    return functools.wraps(function)(generate if inspect.isgeneratorfunction(function) else call)


def starts_graph(function: Callable[..., Any]) -> Callable[..., Any]:
    """Whoever asks for a graph's input goes on to build that graph, so static mode stays on."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        paddle.enable_static()
        return function(*args, **kwargs)

    return call


def run_check() -> None:
    """paddle.utils.run_check() always ends in dygraph. This ends in the mode that it began in."""
    was_static = not paddle.in_dynamic_mode()
    paddle.utils.run_check()
    if was_static:
        paddle.enable_static()
