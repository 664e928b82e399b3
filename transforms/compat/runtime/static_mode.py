"""Static mode for a library's graph code, whose caller may be running dygraph."""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any

import paddle

# A block for each enter_static_mode() that is still open
_open_blocks: list[Any] = []
# The counters behind names such as fc_0.w_0, for all graphs. Empty until the first is built.
_graph_names: list[Any] = []
# An entry for each thread that is in static mode. The first has dygraph's counters, and the others None.
_eager_names: list[Any] = []
_names_lock = threading.Lock()


@contextlib.contextmanager
def static_mode() -> Iterator[None]:
    """A block in static mode, after which dygraph goes on with its no_grad, device and parameter names."""
    thread = paddle.base.framework.global_var
    tracer = thread._dygraph_tracer_
    with contextlib.ExitStack() as restore:
        if tracer is not None and thread._functional_dygraph_context_manager is None:
            # paddle.enable_static() does nothing in another thread than the one that started dygraph.
            # Setting the attribute would also switch the tracer of the whole process.
            restore.callback(vars(thread).update, _dygraph_tracer_=tracer)
            vars(thread).update(_dygraph_tracer_=None)
            restore.enter_context(_naming_graphs())
        elif tracer is not None:
            restore.callback(paddle.utils.unique_name.switch, *paddle.utils.unique_name.switch())
            restore.callback(paddle.set_device, paddle.get_device())
            restore.callback(setattr, thread, "_dygraph_tracer_", tracer)
            restore.callback(_with_same_programs, paddle.disable_static)
            _with_same_programs(paddle.enable_static)
            _switch_to_graph_names()
        yield


def _with_same_programs(switch_mode: Callable[[], None]) -> None:
    """Each mode has default programs of its own, and other threads see those of the main thread's mode."""
    main, startup = paddle.static.default_main_program(), paddle.static.default_startup_program()
    switch_mode()
    if paddle.in_dynamic_mode() or main.global_block().vars:
        paddle.base.framework.switch_main_program(main)
        paddle.base.framework.switch_startup_program(startup)


def _switch_to_graph_names() -> None:
    """The counters that are in use at the first call go on numbering the parameters of all graphs."""
    in_use = paddle.utils.unique_name.switch()
    if not _graph_names:
        _graph_names.extend(in_use)
    paddle.utils.unique_name.switch(*_graph_names)


@contextlib.contextmanager
def _naming_graphs() -> Iterator[None]:
    """All threads number a graph's parameters in one row, apart from those of dygraph."""
    switch = paddle.utils.unique_name.switch
    with _names_lock:
        if _eager_names:
            _eager_names.append(None)
        else:
            _eager_names.append(switch())
            _switch_to_graph_names()
    try:
        yield
    finally:
        with _names_lock:
            if names := _eager_names.pop():
                switch(*names)


def enter_static_mode() -> None:
    """Static mode for what a module builds when it is imported, until leave_static_mode()."""
    _open_blocks.append(static_mode())
    _open_blocks[-1].__enter__()


def leave_static_mode() -> None:
    """Goes back to the mode that the matching enter_static_mode() found."""
    _open_blocks.pop().__exit__(None, None, None)


def in_static_mode(function: Any) -> Any:
    """Runs a function in static mode, as all of 1.x ran, and leaves its caller's mode as it was.

    On a class it does so for each method, and for those of the subclasses in the same module.
    """
    if isinstance(function, type):
        return _class_in_static_mode(function)

    def run(step: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with static_mode():
            return step(*args, **kwargs)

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


def _class_in_static_mode(base: Any) -> Any:
    def wrap_methods(cls: Any) -> None:
        for name, member in list(vars(cls).items()):
            if not name.endswith("__") or name in ("__init__", "__call__"):
                setattr(cls, name, _member_in_static_mode(member))

    def init_subclass(cls: Any, /, **kwargs: Any) -> None:
        if inherited is not None:
            inherited(cls, **kwargs)
        if cls.__module__ == base.__module__:
            wrap_methods(cls)

    inherited = getattr(base.__init_subclass__, "__func__", None)
    wrap_methods(base)
    base.__init_subclass__ = classmethod(init_subclass)
    return base


def _member_in_static_mode(member: Any) -> Any:
    """A generator is left alone: most only read data, and one that runs a graph has its own decorator."""
    if isinstance(member, (staticmethod, classmethod)):
        return type(member)(_member_in_static_mode(member.__func__))
    if isinstance(member, property):
        return member.getter(_member_in_static_mode(member.fget)).setter(_member_in_static_mode(member.fset))
    is_plain = inspect.isfunction(member) and not inspect.isgeneratorfunction(member)
    return in_static_mode(member) if is_plain else member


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
