"""Which of the rewritten lines the new side ran."""

import ast
import difflib
import os
from collections.abc import Iterator

from .guard.child import Run
from .locations import Locator
from .result import Coverage
from .sides import Side


def _rewritten_lines(old: bytes, new: bytes) -> set[int]:
    """Indentation alone, as under a `with` that was removed, is no rewrite."""
    before, after = ([line.strip() for line in source.splitlines()] for source in (old, new))
    changes = difflib.SequenceMatcher(None, before, after).get_opcodes()
    lines = {n for tag, _, _, start, stop in changes if tag != "equal" for n in range(start, stop)}
    return {n + 1 for n in lines if after[n] and not after[n].startswith(b"#")}


def _statements_by_line(source: bytes) -> dict[int, int]:
    """For each line, the first line of the innermost statement that it belongs to."""
    try:
        statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
    except (SyntaxError, ValueError):
        return {}
    lines: dict[int, int] = {}
    for node in statements:
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        is_directive = isinstance(node, ast.ImportFrom) and node.module == "__future__"
        first = 0 if is_text or is_directive else node.lineno
        lines.update(dict.fromkeys(range(node.lineno, (node.end_lineno or 0) + 1), first))
    return {line: first for line, first in lines.items() if first}


def _lines(old: Side, new: Side, names: set[str]) -> Iterator[tuple[str, int, int]]:
    for name in sorted(names):
        source = new.read(name) or b""
        before = old.read(old.script.as_posix() if name == new.script.as_posix() else name) or b""
        if source != before:
            statements = _statements_by_line(source)
            yield from (
                (name, n, statements[n]) for n in sorted(_rewritten_lines(before, source)) if n in statements
            )


def coverage(old: Run, new: Run) -> Coverage:
    """Over the files that the run imported, and those that the migration changed."""
    assert new.recording
    sandbox, locate = new.sandbox, Locator(new.sandbox)
    names = {path: sandbox.name_of(path) for path in {path for path, _ in new.recording.statements}}
    ran = {(names[path], line) for path, line in new.recording.statements}
    migrated = {
        name for side in (old.sandbox.side, sandbox.side) for name in side.overlay if name.endswith(".py")
    }
    in_project = {name for name in migrated | set(names.values()) if not os.path.isabs(name)}
    wanted = {name for name in in_project if not locate.is_helper(name)}
    lines = list(_lines(old.sandbox.side, sandbox.side, wanted))
    missed = (
        locate(((str(sandbox.root / name), line),)) for name, line, first in lines if (name, first) not in ran
    )
    return Coverage(len(lines), tuple(location for location in missed if location))
