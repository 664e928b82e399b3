"""Finds the finished files that one run on all the originals would now write otherwise.

What a run writes follows from the originals that imports tie together, and the store records those. So a
finished file is looked at again when it has old code beside it that it was not migrated with, or when 0.1
wrote it.
"""

import ast
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath

from ..transforms import TODO_MARK, Outcome, as_python3, last_word, parse
from .sources import SourceFile

Texts = Mapping[PurePath, str]
# Is given the files to analyse and those to migrate, and migrates their originals.
Migrated = Callable[[Collection[Path], Collection[Path]], Outcome]
# These follow the place of the helper module.
_LOADS_MODULES = re.compile(r"import |from |sys\.path\.|if __package__:")
_OUT_OF_SIGHT = "was migrated without some old code that is tied to it, and now comes out otherwise."
_BY_0_1 = "was migrated by paddle-migrate 0.1, whose rewrites have been corrected since."


@dataclass(frozen=True)
class Piece:
    """A finished file. `among` has the digests of the originals it was migrated with. 0.1 kept none."""

    file: SourceFile
    original: SourceFile
    among: frozenset[str] | None
    is_edited: bool

    @property
    def was_lifted(self) -> bool:
        return b"Executor(" in self.original.content and b"Executor" not in self.file.content

    def code(self, migrated: Texts) -> list[str]:
        """What a result does and asks for, wherever its helper module is."""
        texts = [migrated.get(name, text) for name, text in self.original.texts.items()]
        todos = (line.strip() for text in texts for line in text.splitlines() if TODO_MARK in line)
        return [*(ast.dump(statement) for text in texts for statement in _statements(text)), *todos]

    def is_as_in(self, migrated: Texts) -> bool:
        return self.code(migrated) == self.code(self.file.texts)

    def lacks_part_of(self, migrated: Texts) -> bool:
        has = _parts(self.original.texts) | _parts(self.file.texts)
        return bool(_parts({name: migrated.get(name, "") for name in self.original.texts}) - has)


@dataclass(frozen=True)
class Outdated:
    """With `can_be_redone`, starting again from the original loses no edit and no earlier option.

    Without `matters`, the file would only come out plainer.
    """

    reason: str
    can_be_redone: bool
    matters: bool


def outdated_among(
    pieces: Mapping[Path, Piece], family: Mapping[Path, str], migrated: Migrated
) -> Iterator[tuple[Path, Outdated]]:
    """`family` has the digest of each original. Pieces that were migrated with all of them cost nothing."""
    present, by_basis = {*family.values()}, dict[frozenset[str] | None, list[Path]]()
    for path, piece in pieces.items():
        if piece.among is None or not present <= piece.among:
            by_basis.setdefault(piece.among, []).append(path)
    if not by_basis:
        return
    now = migrated(family, [path for paths in by_basis.values() for path in paths])
    was_lifted = any(pieces[path].was_lifted for path in by_basis.get(None, ()))
    failed = {finding.path for finding in now.findings if finding.kind == "error"}
    for among, paths in by_basis.items():
        yield from (
            (p, Outdated(_OUT_OF_SIGHT if among else _BY_0_1, False, True)) for p in paths if p in failed
        )
        paths = [path for path in paths if path not in failed]
        if among is None:
            for path in paths:
                can_be_redone = not (pieces[path].is_edited or was_lifted)
                yield path, Outdated(_BY_0_1, can_be_redone, pieces[path].lacks_part_of(now.texts))
        elif differing := {path: pieces[path] for path in paths if not pieces[path].is_as_in(now.texts)}:
            # What differs also without the new code is due to an option, an edit or another release.
            then = migrated([path for path in family if family[path] in among], differing)
            for path, piece in differing.items():
                has_lost_code = not among <= present and not piece.is_edited
                if has_lost_code or piece.code(now.texts) != piece.code(then.texts):
                    is_same_age = _release(now, path) == _release(then, path) is not None
                    matters = has_lost_code or not is_same_age or piece.lacks_part_of(now.texts)
                    can_be_redone = not piece.is_edited and piece.is_as_in(then.texts)
                    yield path, Outdated(_OUT_OF_SIGHT, can_be_redone, matters)


def _release(outcome: Outcome, path: Path) -> str | None:
    return outcome.source_versions[path].release if path in outcome.source_versions else None


def _statements(text: str) -> list[ast.stmt]:
    try:
        statements = parse(text).body
    except (SyntaxError, ValueError):
        statements = parse(as_python3(text) or "").body
    return [statement for statement in statements if not _LOADS_MODULES.match(ast.unparse(statement))]


def _parts(texts: Texts) -> Counter[object]:
    """The operators, names and constants."""
    nodes = (node for text in texts.values() for top in _statements(text) for node in ast.walk(top))
    return Counter(
        repr(node.value)
        if isinstance(node, ast.Constant)
        else (type(node), last_word(node) or getattr(node, "arg", None))
        for node in nodes
    )
