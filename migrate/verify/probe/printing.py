"""What the script's own lines print or log."""

from __future__ import annotations

import argparse
import builtins
import io
import logging
import os
import sys
import threading
from collections import deque
from contextlib import suppress
from typing import Any

from .frames import current_stack, is_helper, is_users
from .record import Message
from .runtime import VERSION, EagerParameter, EagerTensor, Layer, core, framework, intercept
from .session import Session

_MOST_MESSAGES, _LONGEST = 50_000, 20_000
# Each version describes these in its own words. The values of tensors are compared where they are read.
_DESCRIBED = (EagerTensor, EagerParameter, Layer, core.LoDTensor, framework.Variable, framework.Program)


class Printing:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._descriptions: deque[str] = deque(maxlen=20)
        self._last_record: Any = None
        self._streams: list[Any] = []
        intercept(builtins, "print", self._on_print)
        for stream in (sys.stdout, sys.stderr):
            intercept(stream, "write", self._on_write)
        intercept(logging.Handler, "handle", self._on_log)
        intercept(logging.FileHandler, "__init__", self._on_log_file)
        # Until Python 3.8, options were printed in the order of their names.
        intercept(argparse.Namespace, "_get_kwargs", lambda original, options: sorted(original(options)))
        for kind in _DESCRIBED:
            for name in {"__str__", "__repr__"} & vars(kind).keys():
                intercept(kind, name, self._on_description)
        session.closers.append(lambda: session.recording.descriptions.extend(self._descriptions))
        _put_off_paddles_logging()

    def _note(self, text: str, caller: str) -> None:
        session, messages = self._session, self._session.recording.messages
        if not is_users(caller) or is_helper(caller) or session.evaluating or len(messages) >= _MOST_MESSAGES:
            return
        if threading.current_thread() is not threading.main_thread():
            if len(session.recording.said_in_threads) < _MOST_MESSAGES:
                session.recording.said_in_threads.add(text[:_LONGEST])
            return
        for description in sorted(self._descriptions, key=len, reverse=True):
            text = text.replace(description, "")
        if text.strip():
            messages.append(Message(text[:_LONGEST], current_stack(), session.recording.updates))

    def _on_print(
        self, original: Any, *values: Any, file: Any = None, flush: Any = False, **how: Any
    ) -> None:
        text = io.StringIO()
        original(*values, file=text, **how)
        original(text.getvalue(), end="", file=file, flush=flush)
        if file in (None, sys.stdout, sys.stderr):
            self._note(text.getvalue(), sys._getframe(2).f_code.co_filename)

    def _on_write(self, original: Any, text: str) -> Any:
        written, caller = original(text), sys._getframe(2)
        # The script's own stream passes on what `print` has noted.
        if caller.f_code.co_name != "write":
            self._note(text, caller.f_code.co_filename)
        return written

    def _on_log(self, original: Any, handler: Any, record: Any) -> Any:
        if record is not self._last_record:
            self._last_record = record
            with suppress(TypeError, ValueError):  # `logging` reports a wrong format and goes on.
                self._note(record.getMessage(), record.pathname)
        return original(handler, record)

    def _on_log_file(self, original: Any, handler: Any, *args: Any, **kwargs: Any) -> None:
        original(handler, *args, **kwargs)
        self._session.recording.log_files.add(os.path.abspath(handler.baseFilename))

    def _on_description(self, original: Any, *args: Any) -> Any:
        description = original(*args)
        self._descriptions.append(description)
        return description


def _put_off_paddles_logging() -> None:
    """Importing Paddle takes the root logger, so a `basicConfig` works only before the script's import."""
    root, real_import = logging.root, builtins.__import__
    handlers, level = root.handlers[:], root.level
    root.handlers.clear()
    root.setLevel(logging.WARNING)

    def importing(name: str, *args: Any, **kwargs: Any) -> Any:
        if name.partition(".")[0] == "paddle" and builtins.__import__ is importing:
            builtins.__import__ = real_import
            if handlers and (not root.handlers or VERSION.startswith("2.")):
                root.setLevel(level)
            root.handlers[:] = root.handlers or handlers
        return real_import(name, *args, **kwargs)

    builtins.__import__ = importing
