"""The TODO comments that lifting leaves, and the lines that findings have once code has moved."""

import re
from collections.abc import Callable
from dataclasses import replace
from difflib import SequenceMatcher

from ..engine.files import File
from ..engine.findings import TODO_MARK
from ..syntax.source import split_lines

STAYS_STATIC = "stays a static graph: "
NOT_ON_PADDLE_3 = "does not run on Paddle 3: "
_MARK = re.compile(rf"^[ \t]*# {re.escape(TODO_MARK)}: ({STAYS_STATIC}|{NOT_ON_PADDLE_3}).*\n", re.MULTILINE)


def without_marks(file: File) -> File:
    """Each run says anew what holds a program back."""
    return replace(file, text=_MARK.sub("", file.text)) if file.root is not None else file


def with_comment(text: str, line: int, message: str) -> str:
    lines = split_lines(text)
    below = lines[line - 1]
    indent, newline = below[: len(below) - len(below.lstrip(" \t"))], "\r\n" if "\r\n" in text else "\n"
    return "".join([*lines[: line - 1], f"{indent}# {TODO_MARK}: {message}{newline}", *lines[line - 1 :]])


def line_map(old: str, new: str) -> Callable[[int], int]:
    """Where a line of the old text stands in the new one, or the nearest place."""
    before, after = ([line.strip() for line in split_lines(text)] for text in (old, new))
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()

    def moved(line: int) -> int:
        for kind, start, end, new_start, new_end in changes:
            if start < line <= end:
                if kind != "equal" and after.count(before[line - 1]) == 1:
                    return after.index(before[line - 1]) + 1
                return max(1, min(new_start + line - start, max(new_end, new_start + 1), len(after)))
        return line

    return moved
