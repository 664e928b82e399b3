"""What the user has asked to be left alone: by `--select` and `--ignore`, or by a comment."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from ..signatures import FLUID, OLD, is_legacy
from ..syntax.source import Source, comment_spans

# What is changed apart from the APIs themselves.
PASS_IDS = ("operators", "methods", "python", "static-mode")
_DIRECTIVE = re.compile(r"#\s*paddle-migrate:\s*ignore(?P<file>-file)?(?:\[(?P<ids>[^]]*)\])?(?![\w-])")


def full_id(name: str) -> str | None:
    """An id in the one spelling that is compared, or None if it names nothing."""
    if name in (*PASS_IDS, "ALL"):
        return name
    homes = (FLUID, f"{FLUID}.layers", f"{FLUID}.dygraph", f"{FLUID}.io", f"{FLUID}.optimizer")
    for spelling in filter(is_legacy, (name, f"paddle.{name}", *(f"{home}.{name}" for home in homes))):
        full = OLD.canonical(spelling)
        if full in OLD or ("*" in full and any(fnmatchcase(known, full) for known in OLD.names)):
            return full
    return None


def _closest(ids: Iterable[str], name: str) -> int:
    """The length of the longest id that covers the name, or -1."""
    covering = (i for i in ids if i == "ALL" or name.startswith(f"{i}.") or fnmatchcase(name, i))
    return max((0 if i == "ALL" else len(i) for i in covering), default=-1)


@dataclass(frozen=True)
class Selection:
    """Of a selected and an ignored id that both cover a name, the longer wins.

    What the `earlier` stages of a migration selected stays selected.
    """

    select: tuple[str, ...] = ("ALL",)
    ignore: tuple[str, ...] = ()
    earlier: "tuple[Selection, ...]" = ()

    def wants(self, name: str) -> bool:
        if "ALL" in self.select and not self.ignore:
            return True
        is_selected = _closest(self.select, name) > _closest(self.ignore, name)
        return is_selected or any(stage.wants(name) for stage in self.earlier)

    def adds(self, *ids: str) -> bool:
        """Whether it selects something, or one of these ids, that the earlier stages did not."""
        ids = ids or (*self.select, *(name for stage in self.earlier for name in stage.ignore))
        return any(self.wants(name) and not any(stage.wants(name) for stage in self.earlier) for name in ids)


@dataclass(frozen=True)
class Ignored:
    """A span of text that a comment protects: from everything, or only from `ids`."""

    start: int
    end: int
    ids: tuple[str, ...] | None

    def is_whole_file(self, source: Source) -> bool:
        return self.ids is None and (self.start, self.end) == (0, len(source.text))

    def covers(self, offset: int, name: str) -> bool:
        return self.start <= offset < self.end and (self.ids is None or _closest(self.ids, name) >= 0)


def ignored_spans(source: Source) -> list[Ignored]:
    """A comment is about its statement. On a line of its own it is about the next, or at the top the file."""
    if "paddle-migrate:" not in source.text:
        return []
    statements = source.statements
    starts = [source.start(statement) for statement in statements]
    has_docstring = ast.get_docstring(source.tree) is not None
    spans = []
    for start, end in comment_spans(source.text):
        if not (found := _DIRECTIVE.search(source.text, start, end)):
            continue
        ids = found["ids"] and tuple(full_id(name) or name for name in found["ids"].replace(",", " ").split())
        index = bisect_right(starts, start) - 1
        is_inside = index >= 0 and start < _header_end(source, statements[index])
        stands_alone = not is_inside and not source.text[source.line_start(start) : start].strip()
        if found["file"] or (stands_alone and index < has_docstring):
            spans.append(Ignored(0, len(source.text), ids or None))
        elif index + stands_alone < len(statements):
            statement = statements[index + stands_alone]
            first = source.line_starts[source.opening_line(statement) - 1]
            spans.append(Ignored(first, max(end, _header_end(source, statement)), ids or None))
    return spans


def _header_end(source: Source, statement: ast.AST) -> int:
    """The end of the statement's last line, not counting a block below it."""
    body: list[ast.stmt] = getattr(statement, "body", [])
    if not body or not source.starts_line(body[0]):
        return source.line_starts[getattr(statement, "end_lineno", 0)]
    last = source.opening_line(body[0]) - 1
    while source.lines[last - 1].strip()[:1] in ("", "#"):
        last -= 1
    return source.line_starts[last]
