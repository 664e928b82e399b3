"""Runs the migration that was asked for over one part of a tree."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from .findings import own_fault
from .pipeline import File, Outcome, migrate_files
from .rule import Rule
from .syntax.source import MAX_DEPTH

Target = Literal["static", "dygraph"]
_FRAMES_PER_LEVEL = 12


@contextmanager
def _room_for_syntax_trees() -> Iterator[None]:
    """They are deep, and all alive until the end, so that collecting garbage on the way only costs time."""
    limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, _FRAMES_PER_LEVEL * MAX_DEPTH))
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if was_collecting:
            gc.enable()


def migrate_part(files: Sequence[File], to: Target, own_rules: Sequence[Rule]) -> Outcome:
    with _room_for_syntax_trees():
        try:
            if to == "static":
                return migrate_files(files, own_rules)
            from .lift import lift_files

            return lift_files(files, own_rules)
        except Exception as error:  # The other parts can still go on.
            return Outcome(findings=[own_fault(file.path, error) for file in files if file.root])
