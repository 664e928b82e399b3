"""What the script prints or logs, by itself or through a library, and the commands that it runs."""

from __future__ import annotations

import argparse
import builtins
import io
import logging
import os
import re
import sys
import tempfile
import threading
import warnings
from collections import deque
from contextlib import suppress
from types import FrameType
from typing import Any

import numpy as np

from .files import FileGuard, command_of
from .frames import PROBE_FOLDER, current_stack, is_helper, is_users
from .record import Message
from .runtime import VERSION, EagerParameter, EagerTensor, Layer, core, eager_array, framework, intercept
from .session import Session
from .unobserved import may_compute

_MOST_MESSAGES, _LONGEST, _MOST_DESCRIPTIONS, _RECENT = 50_000, 20_000, 5000, 20
# Each version describes these in its own words.
_DESCRIBED = (EagerTensor, EagerParameter, Layer, core.LoDTensor, framework.Variable, framework.Program)
# What these say is about the version, and what the others say is the script's own text.
_CHATTY = re.compile(r"paddle|warnings|traceback|_?(frozen_)?importlib|IPython|argparse")
_PASS_ON = {"pprint", "json", "codecs", "yaml", "numpy", "os", "subprocess", "pathlib", "threading"}


def _library_frames(frame: FrameType | None) -> list[FrameType] | None:
    """Those up to the script's line. A `write` of the script's own only passes a text on."""
    frames: list[FrameType] = []
    while frame:
        filename = frame.f_code.co_filename
        if is_users(filename) and frame.f_code.co_name != "write":
            return None if is_helper(filename) else frames
        if not (is_users(filename) or filename.startswith(PROBE_FOLDER)):
            frames.append(frame)
        frame = frame.f_back
    return frames


def _elements(described: Any) -> str:
    """Parameters have checks of their own, and a graph's variable has no elements."""
    if type(described) is framework.Variable:
        return "Variable"
    if isinstance(described, EagerTensor) and not isinstance(described, EagerParameter):
        array = eager_array(described)
    else:
        is_filled = isinstance(described, core.LoDTensor) and described._is_initialized()
        array = np.array(described) if is_filled else None
    return "" if array is None else str(array)


class Printing:
    def __init__(self, session: Session, files: FileGuard) -> None:
        self._session, self._files = session, files
        self._recent: deque[tuple[str, str]] = deque(maxlen=_MOST_DESCRIPTIONS)
        self._last_record: Any = None
        self._last_label = ""
        self._thread = threading.local()
        intercept(builtins, "print", self._on_print)
        intercept(os, "write", self._on_descriptor)
        for stream in (sys.stdout, sys.stderr):
            self.watched(stream)
        intercept(warnings, "warn", self._on_warning)
        intercept(logging.Handler, "handle", self._on_log)
        intercept(logging.FileHandler, "__init__", self._on_log_file)
        sys.addaudithook(self._audit)
        # Until Python 3.8, options were printed in the order of their names.
        intercept(argparse.Namespace, "_get_kwargs", lambda original, options: sorted(original(options)))
        for kind in _DESCRIBED:
            for name in {"__repr__", *{"__str__"} & vars(kind).keys()}:
                intercept(kind, name, self._on_description)
        _defer_paddles_logging()

    def watched(self, stream: Any) -> Any:
        """Also for a stream that the script puts in place, to choose its encoding."""
        with suppress(OSError, ValueError):
            if isinstance(stream, io.TextIOWrapper) and stream.fileno() in (1, 2):
                stream.reconfigure(write_through=True)
                if "write" not in vars(stream.buffer):
                    intercept(stream.buffer, "write", self._on_write)
        return stream

    def _note(self, text: str, by_library: bool = False) -> None:
        session = self._session
        for description, elements in sorted(self._recent, key=lambda entry: -len(entry[0])):
            text = text.replace(description, elements)
        while len(self._recent) > _RECENT:
            self._recent.popleft()
        if session.evaluating or not text.strip():
            return
        is_full = len(session.recording.messages) >= _MOST_MESSAGES
        if is_full or len(text) > _LONGEST:
            session.note_unobserved("the end of a very long output", current_stack())
        if not is_full:
            source = "library" if by_library else "thread" if session.is_in_worker else "script"
            session.record_message(
                Message(text[:_LONGEST], current_stack(), session.recording.updates, source)
            )

    def _note_output(self, text: str) -> None:
        frames = None if getattr(self._thread, "is_noted", False) else _library_frames(sys._getframe(1))
        packages = [frame.f_globals.get("__name__", "").partition(".")[0] for frame in frames or ()]
        if frames is None or any(map(_CHATTY.fullmatch, packages)):
            return
        if "tqdm" not in packages or frames[-1].f_code.co_name == "write":
            if packages.count("tqdm") <= 1:  # Further down, `write` draws the bars again.
                self._note(text, by_library=not _PASS_ON.issuperset(packages))
        elif frames[-1].f_code.co_name.startswith("set_"):
            # The rest of a progress bar follows the real clock.
            bar = frames[-1].f_locals["self"]
            if (label := f"{bar.desc} {bar.postfix or ''}") != self._last_label:
                self._last_label = label
                self._note(label, by_library=True)

    def _unnoted(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        was_noted, self._thread.is_noted = getattr(self._thread, "is_noted", False), True
        try:
            return function(*args, **kwargs)
        finally:
            self._thread.is_noted = was_noted

    def _on_print(
        self, original: Any, *values: Any, file: Any = None, flush: Any = False, **how: Any
    ) -> None:
        text = io.StringIO()
        original(*values, file=text, **how)
        if file in (None, sys.stdout, sys.stderr):
            self._unnoted(original, text.getvalue(), end="", file=file, flush=flush)
            self._note_output(text.getvalue())
        else:
            original(text.getvalue(), end="", file=file, flush=flush)

    def _on_write(self, original: Any, data: bytes) -> Any:
        written = original(data)
        self._note_output(bytes(data).decode(errors="replace"))
        return written

    def _on_descriptor(self, original: Any, descriptor: int, data: bytes) -> Any:
        if descriptor in (1, 2):
            return self._on_write(lambda data: original(descriptor, data), data)
        return original(descriptor, data)

    def _on_warning(
        self, original: Any, message: Any, category: Any = None, stacklevel: int = 1, *args: Any, **how: Any
    ) -> None:
        """The script's own, whether or not the filters of that version show it."""
        caller = sys._getframe(2).f_code.co_filename
        # Each version traces a function in its own way, from a copy in the temporary folder.
        if is_users(caller) and not (is_helper(caller) or os.path.dirname(caller) == tempfile.gettempdir()):
            self._note(str(message))
        original(message, category, max(stacklevel, 1) + 2, *args, **how)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        """What a command prints follows from its words and from files, which are compared too."""
        command = f"ln -s {args[0]} {args[1]}" if event == "os.symlink" else command_of(event, args)
        if command and not (may_compute(command) or self._files.is_routing):
            frames = _library_frames(sys._getframe(1))
            if frames is not None and all(frame.f_globals.get("__name__") in _PASS_ON for frame in frames):
                self._note(f"$ {command}", by_library=True)

    def _on_log(self, original: Any, handler: Any, record: Any) -> Any:
        if is_users(record.pathname) and not is_helper(record.pathname):
            if isinstance(handler, logging.FileHandler) and not self._session.is_in_worker:
                counts = self._session.recording.log_files
                counts[handler.baseFilename] = counts.get(handler.baseFilename, 0) + 1
                if counts[handler.baseFilename] == 1:
                    layout = getattr(handler.formatter, "_fmt", None) or "%(message)s"
                    self._note(f"(a log in mode {handler.mode}, as {layout})", by_library=True)
            if record is not self._last_record:
                self._last_record = record
                with suppress(TypeError, ValueError):  # `logging` reports a wrong format and goes on.
                    self._note(record.getMessage())
        return self._unnoted(original, handler, record)

    def _on_log_file(self, original: Any, handler: Any, *args: Any, **kwargs: Any) -> None:
        original(handler, *args, **kwargs)
        self._session.recording.log_files.setdefault(handler.baseFilename, 0)

    def _on_description(self, original: Any, described: Any) -> Any:
        """A tensor is compared by its elements, and any other object not at all."""
        description, known = original(described), self._session.recording.descriptions
        self._recent.append((description, _elements(described)))
        if len(known) < _MOST_DESCRIPTIONS:
            known[description] = self._recent[-1][1]
        return description


def _defer_paddles_logging() -> None:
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
