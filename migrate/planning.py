"""A migration worked out in memory, which can be read before anything is written."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from .errors import MigrateError
from .project.copying import copy_file, copy_folder
from .project.discovery import Sources, resolve_paths, root_of
from .project.earlier_runs import EarlierRuns
from .project.files import read_if_present, sole_writer, write_atomically
from .project.installed import installed_paths
from .project.launch_scripts import old_launch_flags
from .project.originals import History
from .project.patch import unified_diff
from .project.pins import old_pins
from .project.settings import Settings, settings_for
from .project.stated_version import PinnedVersions
from .project.surroundings import helper_file, is_distributed_from, rough_text
from .project.workers import Progress, migrate_tree
from .transforms import (
    File,
    Finding,
    MemberRule,
    Outcome,
    Rule,
    RuleTable,
    Selection,
    SourceVersion,
    Target,
    built_in_rules,
    is_helper_module,
    migrate_part,
    parse,
)

StrPath = str | os.PathLike[str]
Pass = Callable[[PurePath, str], str]


@dataclass(frozen=True)
class Change:
    """`before` is None for a new file."""

    path: Path
    before: bytes | None
    after: bytes

    @property
    def is_helper_module(self) -> bool:
        return is_helper_module(self.path, self.after.decode(errors="replace"))


@dataclass(frozen=True)
class Plan:
    """Made by `plan()`. Nothing is written until `apply()` or `write_copy()` is called."""

    paths: tuple[Path, ...]
    changes: tuple[Change, ...]
    findings: tuple[Finding, ...]
    files_read: int
    references_rewritten: int
    source_versions: Mapping[PurePath, SourceVersion]
    _planner: "_Planner" = field(repr=False, compare=False)
    _chosen: frozenset[Path] = field(repr=False, compare=False)

    def only(self, files: Iterable[StrPath]) -> "Plan":
        """The plan for just these files and folders, with the helpers that they need."""
        chosen: set[Path] = set()
        for named in _checked_paths(files, "only() takes a list of paths"):
            path = Path(named).resolve()
            if not (held := [file for file in self._planner.sources.taken if file.is_relative_to(path)]):
                raise MigrateError(f"the plan has no file in {named}")
            chosen.update(held)
        return self._planner.plan(chosen)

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
            with sole_writer():
                self._up_to_date()._write()
        except OSError as error:
            raise MigrateError(
                f"writing stopped: {error}. `paddle-migrate undo` restores what was written"
            ) from error

    def _up_to_date(self) -> "Plan":
        """Another run may have written meanwhile, to the helper module above all."""
        is_outdated = self._planner.earlier.history.is_outdated()
        for change in self.changes:
            if (content := read_if_present(change.path)) != change.before:
                if content != change.after and not change.is_helper_module:
                    raise MigrateError(f"{change.path} has changed since it was read, so nothing was written")
                is_outdated = True
        return replace(self._planner).plan(self._chosen) if is_outdated else self

    def _write(self) -> None:
        sources, waiting = self._planner.sources, self._planner.waiting_after(self._chosen)
        for top in {sources.top_of(path) for path in (*self._chosen, *(c.path for c in self.changes))}:
            History().record(
                top,
                [(c.path, c.before, c.after) for c in self.changes if sources.top_of(c.path) == top],
                {path: waits for path, waits in waiting.items() if sources.top_of(path) == top},
            )
        # Helper modules go first, so that no rewritten file is ever without what it imports.
        for change in sorted(self.changes, key=lambda change: not change.is_helper_module):
            write_atomically(change.path, change.after)

    def copy_path(self, file: StrPath, folder: StrPath) -> Path:
        """Where `write_copy(folder)` puts this file."""
        file, folder = _checked_paths([file, folder], "copy_path() takes two paths")
        base, path = _common_folder(self.paths), Path(file)
        if not path.is_relative_to(base) and not (path := path.resolve()).is_relative_to(base):
            raise MigrateError(f"{file} is outside {base}, and so is not in the copy")
        return Path(folder) / path.relative_to(base)

    def write_copy(self, folder: StrPath) -> None:
        """Write the migrated project, with its other files, into a new or empty folder."""
        out = Path(*_checked_paths([folder], "write_copy() takes a path")).resolve()
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise MigrateError(
                f"{folder} is not an empty folder: name a new one, so that nothing is overwritten"
            )
        planner, base = self._planner, _common_folder(self.paths)
        if not planner.is_for_copy and not all(planner.sources.top_of(p) == base for p in self.paths):
            return replace(planner, is_for_copy=True).plan(self._chosen).write_copy(folder)
        changes = {self.copy_path(change.path, out): change.after for change in self.changes}
        try:
            for path in (*self.paths, *self._earlier_helper_modules()):
                copy = self.copy_path(path, out)
                copy_folder(path, copy, out) if path.is_dir() else copy_file(path, copy)
            for path, content in changes.items():
                write_atomically(path, content)
        except OSError as error:
            raise MigrateError(f"{folder} could not be written: {error}") from error

    def _earlier_helper_modules(self) -> list[Path]:
        """Those that the migrated files may import."""
        sources = self._planner.sources
        contents = [
            *(c.after for c in self.changes),
            *(sources.files[path].content for path in sources.taken),
        ]
        helpers = (path for path, file in sources.files.items() if file.is_helper_module)
        return [path for path in helpers if any(os.fsencode(path.stem) in content for content in contents)]


def _checked_paths(paths: Iterable[StrPath], rule: str) -> list[StrPath]:
    listed = [*paths] if isinstance(paths, Iterable) and not isinstance(paths, str) else [None]
    if not all(isinstance(path, str | os.PathLike) for path in listed):
        raise MigrateError(f"{rule}, not {paths!r}")
    return [path for path in listed if path is not None]


def _common_folder(paths: Iterable[Path]) -> Path:
    return Path(os.path.commonpath([root_of(path) for path in paths]))


def patch_of(migration: Plan, change: Change) -> str:
    base, paths = Path.cwd(), [*migration.paths, *(other.path for other in migration.changes)]
    if not all(path.is_relative_to(base) for path in paths):
        base = _common_folder(paths)
    name = change.path.relative_to(base).as_posix()
    return unified_diff(name, change.before, change.after).decode(errors="surrogateescape")


def plan(
    *paths: StrPath,
    package: str | None = None,
    python: StrPath | None = None,
    to: Target | None = None,
    from_: str | None = None,
    select: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    helpers: str | None = None,
    jobs: int | None = None,
    rules: Iterable[Rule] = (),
    passes: Sequence[Pass] = (),
) -> Plan:
    """Work out the migration of files and folders, as one project.

    The options up to `jobs` are the command line's; None leaves one to `[tool.paddle-migrate]`.
    `rules` are added to the built-in ones, and win over them. Each of `passes` then gets every
    file's path and migrated text, and returns the text to write.
    """
    if not isinstance(passes, Sequence) or not all(map(callable, passes)):
        raise MigrateError(f"`passes` is a list of functions, not {passes!r}")
    options = {"to": to, "from_": from_, "select": select, "ignore": ignore, "exclude": exclude}
    return plan_with(*run_of(paths, package, python, **options, helpers=helpers, jobs=jobs), rules, passes)


def run_of(
    paths: Sequence[StrPath], package: str | None, python: StrPath | None, **options: object
) -> tuple[list[Path], Settings]:
    """The paths in full, or those of the installed package, and the settings for them."""
    if bool(paths) == (package is not None):
        raise MigrateError("name files and folders, or else an installed package")
    if package is None:
        if python is not None:
            raise MigrateError("`python` says where to look for a package, so it goes with `package`")
        resolved = resolve_paths(_checked_paths(paths, "each argument is one path"))
        return resolved, settings_for(root_of(resolved[0]), **options)
    if not isinstance(package, str):
        raise MigrateError(f"`package` is a name, not {package!r}")
    resolved = installed_paths(package, python)
    settings = settings_for(root_of(resolved[0]), **options)
    return resolved, replace(settings, is_installed=True, respect_gitignore=False)


def _own_rules(rules: Iterable[Rule]) -> list[Rule]:
    listed = [*rules] if isinstance(rules, Iterable) else None
    if listed is not None and all(isinstance(rule, Rule | MemberRule) for rule in listed):
        return listed
    raise MigrateError(f"`rules` is a list of what call() and moved() give, not {rules!r}")


def plan_with(
    paths: Sequence[Path],
    settings: Settings,
    rules: Iterable[Rule] = (),
    passes: Sequence[Pass] = (),
    progress: Progress | None = None,
    is_for_copy: bool = False,
) -> Plan:
    planner = _Planner(paths, settings, _own_rules(rules), passes, is_for_copy)
    return planner.plan(planner.sources.taken, progress)


@dataclass
class _Planner:
    """Reads the project once. A copy must stand alone, so for one all helpers go into the named folders."""

    paths: Sequence[Path]
    settings: Settings
    rules: Sequence[Rule]
    passes: Sequence[Pass]
    is_for_copy: bool

    def __post_init__(self) -> None:
        settings = self.settings
        self.sources = sources = Sources(self.paths, settings)
        self._table: RuleTable = built_in_rules(settings.stock_adam).with_own(self.rules)
        self._pinned = PinnedVersions()
        packages = (path.parents[1:3] for path in sources.files if path.name == "__init__.py")
        distributed_from = frozenset(filter(is_distributed_from, set().union(*packages)))
        self._options = replace(
            settings.options, helpers=self._helper_file(), distributed_from=distributed_from
        )
        base = _common_folder(self.paths)
        for path in [path for path, file in sources.files.items() if file.is_helper_module]:
            if self.is_for_copy and not path.is_relative_to(base):
                del sources.files[path]
        self.earlier = EarlierRuns(sources.files, is_final=settings.selection == Selection())
        self._file_of = {name: path for path, file in sources.files.items() for name in file.texts}

    def _helper_file(self) -> Path | None:
        if self.settings.helpers is None:
            return None
        first = root_of(self.paths[0])
        folders = (
            [first] if self.is_for_copy else [self.settings.folder, self.sources.top_of(first), Path.cwd()]
        )
        path = helper_file(self.settings.helpers, filter(None, folders))
        self.sources.read(path, None)
        if os.path.lexists(path) and not (
            path in self.sources.files and self.sources.files[path].is_helper_module
        ):
            raise MigrateError(f"{path} is not a module that paddle-migrate wrote: give `helpers` a new name")
        return path

    def waiting_after(self, chosen: Collection[Path]) -> dict[Path, bool]:
        is_plain = self.settings.to == "static" and not self.rules and not self.passes
        return self.earlier.waiting_after(chosen, is_plain and self.settings.selection != Selection())

    def _root(self, name: PurePath) -> Path:
        path = self._file_of[name]
        return self.sources.taken[path] if self.is_for_copy else self.sources.top_of(path)

    def plan(self, files: Collection[Path], progress: Progress | None = None) -> Plan:
        settings, chosen = self.settings, frozenset(file for file in files if file in self.sources.taken)

        def run(texts: Mapping[PurePath, str], taken: Collection[PurePath], to: Target) -> Outcome:
            files = [
                File(
                    path,
                    text,
                    self._root(path) if path in taken else None,
                    settings.selection,
                    self._options,
                    settings.source_version or self._pinned.of(Path(path).parent),
                )
                for path, text in texts.items()
            ]
            return migrate_tree(files, to, self._table, settings.jobs, progress)

        outcome = self.earlier.migrate(chosen, settings.to, run)
        failed = {finding.path for finding in outcome.findings if finding.kind == "error"}
        taken = sorted(path for path in chosen - failed if not self.sources.files[path].is_helper_module)
        for path in taken:
            self._finish(path, outcome.texts)
        changed = sorted({self._file_of.get(name, Path(name)) for name in outcome.texts})
        changes = (self._change(path, outcome.texts) for path in changed)
        return Plan(
            tuple(self.paths),
            tuple(change for change in changes if change.before != change.after),
            _in_order(self._findings(outcome, chosen)),
            len(taken),
            outcome.references_rewritten,
            {path: version for path, version in outcome.source_versions.items() if path in chosen},
            self,
            chosen,
        )

    def _finish(self, path: Path, texts: dict[PurePath, str]) -> None:
        for name, text in self.earlier.start_of(path).texts.items():
            # A cell that has written its file comes out as that file does, which its importers see.
            written = self.sources.files.get(Path(name).with_suffix(".py")) if name != path else None
            if written and written.path in texts and written.texts[written.path].strip() == text.strip():
                texts[name] = texts[written.path]
        for own_pass in self.passes:
            texts[path] = own_pass(path, texts.get(path, self.earlier.start_of(path).texts[path]))
            if not isinstance(texts[path], str):
                raise MigrateError(
                    f"a pass returns the text to write, but for {path} it gave {texts[path]!r}"
                )

    def _change(self, path: Path, texts: Mapping[PurePath, str]) -> Change:
        source = self.sources.files.get(path)
        if source is None and not self._is_in_the_way(path):
            return Change(path, None, texts[path].encode())
        try:
            if source and source.is_helper_module:
                parse(source.texts[path])
        except SyntaxError:
            source = None
        if source is None:
            raise MigrateError(
                f"{path} is in the way of the helper module and cannot be read: repair or move it"
            )
        return Change(path, source.content, self.earlier.start_of(path).with_texts(texts))

    def _is_in_the_way(self, path: Path) -> bool:
        """A helper module that another run has made since the project was read is taken in by `apply`."""
        is_new = path not in self.sources.seen and is_helper_module(path, rough_text(path))
        return os.path.lexists(path) and not is_new

    def _findings(self, outcome: Outcome, chosen: Collection[Path]) -> list[Finding]:
        notebooks = {path: notebook for path in chosen if (notebook := self.earlier.start_of(path).notebook)}
        found = list(self.sources.findings)
        for finding in outcome.findings:
            path = self._file_of.get(finding.path)
            found.append(
                notebooks[path].placed(finding, path, outcome.texts) if path in notebooks else finding
            )
        for path, notebook in notebooks.items():
            found += notebook.left_as_it_is(path)
            for cell, text in notebook.shell_lines:
                found += [*old_pins(path, text, cell), *old_launch_flags(path, text, cell)]
        return found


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
    if not isinstance(text, str):
        raise MigrateError(f"migrate_source() takes a module's text as a str, not {type(text).__name__}")
    path, mark = PurePath("source.py"), "\ufeff" * text.startswith("\ufeff")
    if to not in ("static", "dygraph"):
        raise MigrateError(f"`to` is one of static, dygraph, not {to!r}")
    outcome = migrate_part(
        [File(path, text.removeprefix(mark), path.parent)], to, built_in_rules().with_own(_own_rules(rules))
    )
    migrated = mark + outcome.texts.pop(path) if path in outcome.texts else text
    return MigratedSource(migrated, next(iter(outcome.texts.values()), None), _in_order(outcome.findings))
