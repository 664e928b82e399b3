"""The time that the script sees: the same on both sides, so that it prints and decides alike."""

from __future__ import annotations

import datetime
import random
import sys
import threading
import time
import timeit
from functools import partial, update_wrapper
from typing import Any

from .frames import is_users
from .record import Job
from .runtime import intercept

_TICK = 0.001


def _is_asked_by_script() -> bool:
    return is_users(sys._getframe(3).f_code.co_filename)


def _replace(module: Any, name: str, hook: Any) -> None:
    """Like the builtin, and unlike a function, a `partial` that a class keeps does not become a method."""
    intercept(module, name, hook)
    setattr(module, name, update_wrapper(partial(getattr(module, name)), getattr(module, name)))


class Clock:
    """Each reading moves it on a little. In a control run it jumps about, to show what depends on it."""

    def __init__(self, job: Job) -> None:
        self._is_control, self._start = job.is_control, job.now + 40_000_000 * job.is_control
        self._thread = threading.local()
        for name in ("time", "perf_counter", "monotonic", "process_time"):
            _replace(time, name, partial(self._on_reading, 1))
            _replace(time, f"{name}_ns", partial(self._on_reading, 10**9))
        _replace(timeit, "default_timer", partial(self._on_reading, 1))
        for name in ("localtime", "gmtime", "ctime"):
            _replace(time, name, self._on_calendar)
        _replace(time, "strftime", self._on_format)
        _replace(time, "sleep", self._on_sleep)

    def _advance(self, seconds: float) -> float:
        self._thread.elapsed = getattr(self._thread, "elapsed", 0.0) + seconds
        return float(self._start + self._thread.elapsed)

    def _now(self) -> float:
        return self._advance(random.SystemRandom().uniform(1, 5000) if self._is_control else _TICK)

    def _on_reading(self, unit: int, original: Any) -> Any:
        if not _is_asked_by_script():
            return original()
        return self._now() if unit == 1 else int(self._now() * unit)

    def _on_calendar(self, original: Any, seconds: float | None = None) -> Any:
        return original(self._now() if seconds is None and _is_asked_by_script() else seconds)

    def _on_format(self, original: Any, layout: str, *when: Any) -> Any:
        is_now = not when and _is_asked_by_script()
        return original(layout, time.localtime(self._now())) if is_now else original(layout, *when)

    def _on_sleep(self, original: Any, seconds: float) -> None:
        original(seconds)
        if _is_asked_by_script():
            self._advance(seconds)

    def moment(self, found: Any) -> Any:
        """What stands in for the result of `datetime.now()`."""
        return found.fromtimestamp(self._now(), found.tzinfo) if type(found) is datetime.datetime else found
