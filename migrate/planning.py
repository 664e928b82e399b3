"""A migration worked out in memory, which can be read before anything is written."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal

from .errors import MigrateError
from .files import read_if_present, write_atomically
from .originals import Store
from .patch import unified_diff
from .sources import SourceFile, is_skipped, read_sources, resolve_paths
from .transforms import File, Finding, Outcome, Rule, lift_files, migrate_files

Target = Literal["static", "dygraph"]
StrPath = str | os.PathLike[str]
Pass = Callable[[PurePath, str], str]


@dataclass(frozen=True)
class Change:
    """`before` is None for a new file."""

    path: Path
    before: bytes | None
    after: bytes


@dataclass(frozen=True)
class Plan:
    """Made by `plan()`. Nothing is written until `apply()` or `write_copy()` is called."""

    paths: tuple[Path, ...]
    changes: tuple[Change, ...]
    findings: tuple[Finding, ...]
    files_read: int
    references_rewritten: int

    @property
    def exit_code(self) -> int:
        """0 if nothing is left for a person, 1 if work is left, 2 if no file could be taken at all."""
        if not self.files_read:
            return 2
        return int(any(finding.kind != "note" for finding in self.findings))

    def diff(self) -> str:
        """A patch for `git apply` or `patch -p1`. Bytes that are not UTF-8 are surrogate-escaped.

        Its paths start at the current folder, or at the migrated one if that lies elsewhere.
        """
        base = Path.cwd()
        if not all(path.is_relative_to(base) for path in self.paths):
            base = Path(os.path.commonpath([root_of(path) for path in self.paths]))
        patches = (unified_diff(c.path.relative_to(base).as_posix(), c.before, c.after) for c in self.changes)
        return b"".join(patches).decode(errors="surrogateescape")

    def apply(self) -> None:
        """Rewrite in place, after keeping every original in `.paddle-migrate/`."""
        try:
            for change in self.changes:
                if read_if_present(change.path) != change.before:
                    raise MigrateError(f"{change.path} has changed since it was read, so nothing was written")
            for root in dict.fromkeys(map(self._root_holding, (change.path for change in self.changes))):
                own = [change for change in self.changes if self._root_holding(change.path) == root]
                Store(root).keep({c.path.relative_to(root).as_posix(): (c.before, c.after) for c in own})
            # New helper modules go first, so that no rewritten file is ever without its import.
            for change in sorted(self.changes, key=lambda change: change.before is not None):
                write_atomically(change.path, change.after)
        except OSError as error:
            raise MigrateError(
                f"writing stopped: {error}. `paddle-migrate undo` restores what was written"
            ) from error

    def _root_holding(self, file: Path) -> Path:
        return max(
            (root for root in map(root_of, self.paths) if file.is_relative_to(root)),
            key=lambda r: len(r.parts),
        )

    def copy_path(self, file: PurePath, folder: StrPath) -> Path:
        """Where `write_copy(folder)` puts this file."""
        return Path(folder) / file.relative_to(os.path.commonpath([root_of(path) for path in self.paths]))

    def write_copy(self, folder: StrPath) -> None:
        """Write the migrated project, with its other files, into a new or empty folder."""
        out = Path(folder).resolve()
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise MigrateError(
                f"{folder} is not an empty folder: name a new one, so that nothing is overwritten"
            )

        def left_out(parent: str, names: list[str]) -> list[str]:
            return [name for name in names if Path(parent, name) == out or is_skipped(Path(parent, name))]

        try:
            for path in self.paths:
                if path.is_dir():
                    copy = self.copy_path(path, out)
                    shutil.copytree(
                        path, copy, symlinks=True, ignore=left_out, dirs_exist_ok=True, copy_function=_copy
                    )
                    for made, _, _ in os.walk(copy):
                        os.chmod(made, os.stat(made).st_mode | 0o700)
                else:
                    self.copy_path(path, out).parent.mkdir(parents=True, exist_ok=True)
                    _copy(path, self.copy_path(path, out))
            for change in self.changes:
                write_atomically(self.copy_path(change.path, out), change.after)
        except OSError as error:
            raise MigrateError(f"{folder} could not be written: {error}") from error


def _copy(source: StrPath, target: StrPath) -> None:
    """The copy is there to be worked on, even if the original is read-only."""
    shutil.copy(source, target)
    os.chmod(target, os.stat(target).st_mode | 0o200)


def root_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _engine(to: Target) -> Callable[[Sequence[File], Iterable[Rule]], Outcome]:
    if to not in ("static", "dygraph"):
        raise MigrateError(f'`to` is "static" or "dygraph", not {to!r}')
    return lift_files if to == "dygraph" else migrate_files


def plan(
    *paths: StrPath, to: Target = "static", rules: Iterable[Rule] = (), passes: Sequence[Pass] = ()
) -> Plan:
    """Work out the migration of files and folders, as one project.

    `rules` are added to the built-in ones, and win over them. Each of `passes` then gets every
    file's path and migrated text, and returns the text to write.
    """
    if not paths:
        raise MigrateError("name at least one file or folder")
    resolved = resolve_paths(paths)
    sources = read_sources(resolved)
    outcome = _engine(to)([File(f.path, f.text, f.root) for f in sources.files.values()], rules)
    findings = [*sources.errors, *outcome.findings]
    failed = {finding.path for finding in findings if finding.kind == "error"}
    taken = [file for file in sources.files.values() if file.root and file.path not in failed]
    for file in taken:
        for own_pass in passes:
            outcome.texts[file.path] = own_pass(file.path, outcome.texts.get(file.path, file.text))
    changes = [
        _change(Path(path), text, sources.files.get(Path(path)))
        for path, text in sorted(outcome.texts.items())
    ]
    return Plan(
        tuple(resolved),
        tuple(change for change in changes if change.before != change.after),
        _in_order(findings),
        len(taken),
        outcome.references_rewritten,
    )


def _change(path: Path, text: str, source: SourceFile | None) -> Change:
    if source is None and os.path.lexists(path):
        raise MigrateError(f"{path} is in the way of the helper module and cannot be read: repair or move it")
    return (
        Change(path, None, text.encode())
        if source is None
        else Change(path, source.content, text.encode(source.encoding))
    )


def _in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """By place, with each note only where it first applies."""
    first: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda finding: (finding.path, finding.line)):
        first.setdefault(finding.message if finding.kind == "note" else finding, finding)
    return tuple(first.values())


@dataclass(frozen=True)
class MigratedSource:
    """`helpers` is the text of the `fluid_compat.py` that `text` imports, or None if it needs none."""

    text: str
    helpers: str | None
    findings: tuple[Finding, ...]


def migrate_source(text: str, *, to: Target = "static", rules: Iterable[Rule] = ()) -> MigratedSource:
    """Migrate the text of one module that stands alone. No file is read or written."""
    path, mark = PurePath("source.py"), "\ufeff" * text.startswith("\ufeff")
    outcome: Outcome = _engine(to)([File(path, text.removeprefix(mark), path.parent)], rules)
    migrated = mark + outcome.texts.pop(path) if path in outcome.texts else text
    return MigratedSource(migrated, next(iter(outcome.texts.values()), None), _in_order(outcome.findings))
