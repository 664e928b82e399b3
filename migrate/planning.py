"""A migration worked out in memory, which can be read before anything is written."""

import os
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from .errors import MigrateError
from .project.exclusions import is_skipped
from .project.files import read_if_present, write_atomically
from .project.launch_scripts import old_launch_flags
from .project.originals import History
from .project.patch import unified_diff
from .project.pins import old_pins
from .project.settings import Settings, settings_for
from .project.sources import SourceFile, Sources, read_sources, resolve_paths
from .project.stated_version import PinnedVersions
from .project.workers import Progress, migrate_tree
from .transforms import File, Finding, Outcome, Rule, SourceVersion, Target, built_in_rules, migrate_part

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
    source_versions: Mapping[PurePath, SourceVersion]
    _for_files: "Callable[[Collection[Path]], Plan]" = field(repr=False, compare=False)

    def only(self, files: Iterable[StrPath]) -> "Plan":
        """The plan for just these files, with the helpers that they need."""
        return self._for_files({Path(file).resolve() for file in files})

    @property
    def exit_code(self) -> int:
        """0 if nothing is left for a person, 1 if work is left, 2 if no file could be taken at all."""
        if not self.files_read and any(finding.kind == "error" for finding in self.findings):
            return 2
        return int(any(finding.kind != "note" for finding in self.findings))

    def diff(self) -> str:
        """A patch for `git apply` or `patch -p1`. Bytes that are not UTF-8 are surrogate-escaped.

        Its paths start at the current folder, or at the migrated one if that lies elsewhere.
        """
        return "".join(patch_of(self, change) for change in self.changes)

    def apply(self) -> None:
        """Rewrite in place, after keeping every original in `.paddle-migrate/`."""
        try:
            for change in self.changes:
                if read_if_present(change.path) != change.before:
                    raise MigrateError(f"{change.path} has changed since it was read, so nothing was written")
            roots, by_root = set(map(root_of, self.paths)), dict[Path, list[Change]]()
            for change in self.changes:
                outermost = next(folder for folder in reversed(change.path.parents) if folder in roots)
                by_root.setdefault(outermost, []).append(change)
            for root, own in by_root.items():
                History().record(root, [(c.path, c.before, c.after) for c in own], {})
            # New helper modules go first, so that no rewritten file is ever without its import.
            for change in sorted(self.changes, key=lambda change: change.before is not None):
                write_atomically(change.path, change.after)
        except OSError as error:
            raise MigrateError(
                f"writing stopped: {error}. `paddle-migrate undo` restores what was written"
            ) from error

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


def patch_of(migration: Plan, change: Change) -> str:
    base = Path.cwd()
    if not all(path.is_relative_to(base) for path in migration.paths):
        base = Path(os.path.commonpath([root_of(path) for path in migration.paths]))
    name = change.path.relative_to(base).as_posix()
    return unified_diff(name, change.before, change.after).decode(errors="surrogateescape")


def plan(
    *paths: StrPath,
    to: Target | None = None,
    from_: str | None = None,
    select: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    jobs: int | None = None,
    rules: Iterable[Rule] = (),
    passes: Sequence[Pass] = (),
) -> Plan:
    """Work out the migration of files and folders, as one project.

    The options up to `jobs` are the command line's; None leaves one to `[tool.paddle-migrate]`.
    `rules` are added to the built-in ones, and win over them. Each of `passes` then gets every
    file's path and migrated text, and returns the text to write.
    """
    if not paths:
        raise MigrateError("name at least one file or folder")
    resolved = resolve_paths(paths)
    settings = settings_for(
        root_of(resolved[0]), to=to, from_=from_, select=select, ignore=ignore, exclude=exclude, jobs=jobs
    )
    return plan_with(resolved, settings, rules, passes)


def plan_with(
    paths: Sequence[Path],
    settings: Settings,
    rules: Iterable[Rule] = (),
    passes: Sequence[Pass] = (),
    progress: Progress | None = None,
) -> Plan:
    sources, table = read_sources(paths, settings), built_in_rules(settings.stock_adam).with_own(rules)
    pinned = PinnedVersions()

    def for_files(chosen: Collection[Path], progress: Progress | None = None) -> Plan:
        files = [
            File(
                f.path,
                f.text,
                f.root if f.path in chosen else None,
                settings.selection,
                settings.options,
                settings.source_version or pinned.of(f.path.parent),
            )
            for f in sources.files.values()
        ]
        outcome = migrate_tree(files, settings.to, table, settings.jobs, progress)
        failed = {finding.path for finding in outcome.findings if finding.kind == "error"}
        taken = [file for file in files if file.root and file.path not in failed]
        for file in taken:
            for own_pass in passes:
                outcome.texts[file.path] = own_pass(file.path, outcome.texts.get(file.path, file.text))
        changes = (_change(Path(path), text, sources.files) for path, text in sorted(outcome.texts.items()))
        return Plan(
            tuple(paths),
            tuple(change for change in changes if change.before != change.after),
            _in_order(_all_findings(sources, outcome, chosen)),
            len(taken),
            outcome.references_rewritten,
            outcome.source_versions,
            for_files,
        )

    return for_files(sources.files, progress)


def _all_findings(sources: Sources, outcome: Outcome, chosen: Collection[Path]) -> list[Finding]:
    notebooks = {f.path: f.notebook for f in sources.files.values() if f.notebook and f.path in chosen}
    found = list(sources.findings)
    for finding in outcome.findings:
        notebook = notebooks.get(Path(finding.path))
        found.append(
            notebook.placed(finding, outcome.texts.get(finding.path, notebook.module))
            if notebook
            else finding
        )
    for path, notebook in notebooks.items():
        if "paddle" in notebook.module:
            found += notebook.unreadable_cells(path)
        for cell, text in notebook.shell_lines:
            found += [*old_pins(path, text, cell), *old_launch_flags(path, text, cell)]
    return found


def _change(path: Path, text: str, sources: dict[Path, SourceFile]) -> Change:
    if source := sources.get(path):
        return Change(path, source.content, source.with_text(text))
    if os.path.lexists(path):
        raise MigrateError(f"{path} is in the way of the helper module and cannot be read: repair or move it")
    return Change(path, None, text.encode())


def _in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """By place, with each note only where it first applies."""
    first: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda finding: (finding.path, finding.cell or 0, finding.line)):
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
    if to not in ("static", "dygraph"):
        raise MigrateError(f"`to` is one of static, dygraph, not {to!r}")
    outcome = migrate_part(
        [File(path, text.removeprefix(mark), path.parent)], to, built_in_rules().with_own(rules)
    )
    migrated = mark + outcome.texts.pop(path) if path in outcome.texts else text
    return MigratedSource(migrated, next(iter(outcome.texts.values()), None), _in_order(outcome.findings))
