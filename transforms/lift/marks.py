"""The TODO comments that lifting leaves."""

import re
from dataclasses import replace

from ..engine.files import File
from ..engine.findings import TODO_MARK
from ..syntax.source import Source, Statement, called_word

STAYS_STATIC = "stays a static graph: "
NOT_ON_PADDLE_3 = "does not run on Paddle 3: "
_MARK = re.compile(rf"^[ \t]*# {re.escape(TODO_MARK)}: ({STAYS_STATIC}|{NOT_ON_PADDLE_3}).*\n", re.MULTILINE)


def without_marks(file: File) -> File:
    """Each run says anew what holds a program back."""
    return replace(file, text=_MARK.sub("", file.text)) if file.root is not None else file


def refusal_above(source: Source, statement: Statement) -> Statement | None:
    above = source.previous(statement)
    return above if called_word(getattr(above, "value", None)) == "needs_a_graph" else None
