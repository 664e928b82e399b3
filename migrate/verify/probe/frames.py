"""Telling the user's lines from Paddle's, Python's and the probe's."""

from __future__ import annotations

import os
import re
import sys
from functools import lru_cache
from types import FrameType
from typing import Iterable

from .record import Stack

PROBE_FOLDER = os.path.dirname(os.path.abspath(__file__)) + os.sep
_LIBRARY = re.compile(r"[/\\](site-packages|dist-packages|lib(64)?[/\\]python\d\.\d+)[/\\]|^<")
_PRINTED_FRAME = re.compile(r'File "([^"\n]+)", line (\d+)')
_HELPER_MARKS = (
    b"\nWritten by paddle-migrate. It needs",
    b"\n# Checksums of the helpers as they were written",
)
# The helper modules that this process has imported.
helper_files: set[str] = set()


@lru_cache(maxsize=None)
def is_users(filename: str) -> bool:
    """Cython modules report relative `.pyx` names, which are nobody's files."""
    return not (filename.startswith(PROBE_FOLDER) or filename.endswith(".pyx") or _LIBRARY.search(filename))


def is_helper(filename: str) -> bool:
    return _absolute(filename) in helper_files


def is_helper_module(source: bytes) -> bool:
    """By its marks: `--helpers` can give it any name, and a `fluid_compat.py` can be the user's own."""
    return any(mark in source for mark in _HELPER_MARKS)


@lru_cache(maxsize=None)
def _absolute(filename: str) -> str:
    return os.path.abspath(filename)


def users_only(frames: Iterable[tuple[str, int]]) -> Stack:
    return tuple((_absolute(filename), line) for filename, line in frames if is_users(filename))


def current_stack() -> Stack:
    frames = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        frames.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return users_only(frames)


def printed_stack(text: str) -> Stack:
    """The user's frames in a printed traceback, which lists the outermost first."""
    return users_only((filename, int(line)) for filename, line in reversed(_PRINTED_FRAME.findall(text)))
