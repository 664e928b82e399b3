"""The originals kept in `.paddle-migrate/`. docs/command-line.md describes the format."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath

from ..errors import MigrateError
from .files import make_folder, read_if_present, remove_drafts, write_atomically

FOLDER = ".paddle-migrate"
FORMAT = 1
_MANIFEST = "manifest.json"
_SHORT = 12
_IMPORTS_FLUID = re.compile(rb"(import|from)\s.*\bfluid\b")
_IS_MIGRATED = re.compile(rb"^[^#]*\b(fluid_compat|F|paddle(?!\.(fluid|batch|reader|dataset)))\.")


def digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


@dataclass(frozen=True, eq=False)
class Write:
    """One write of one file, as SHA-256 digests. `before` is None for a file that we created."""

    store: "Store"
    name: str
    before: str | None
    after: str | None

    @property
    def kept_path(self) -> Path:
        return self.store.folder / "originals" / f"{self.name}.{(self.before or '')[:_SHORT]}"

    def replaced(self) -> bytes | None:
        content = read_if_present(self.kept_path) if self.before else None
        if digest(content) != self.before:
            raise MigrateError(
                f"{self.kept_path}, the kept original of {self.name}, is missing or damaged. "
                f"To go on without the originals, move {self.store.folder} away"
            )
        return content


class Store:
    """`history` has the writes of each file, oldest first, by its path below `root`.

    `waiting` has the files of the project that runs have seen and not yet migrated in full.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / FOLDER
        if self.folder.is_symlink():
            raise MigrateError(f"{self.folder} is a link, which is not followed: remove it")
        self.history: dict[str, list[Write]] = {}
        self.waiting: set[str] = set()
        self.manifest = read_if_present(self.folder / _MANIFEST)
        if self.manifest is not None:
            self._read(self.manifest)

    def _read(self, content: bytes) -> None:
        path = self.folder / _MANIFEST
        try:
            manifest = json.loads(content)
            if manifest["format"] != FORMAT:
                raise MigrateError(
                    f"{path} has format {manifest['format']}, and this release reads format {FORMAT}: "
                    "upgrade paddle-migrate"
                )
            for name, writes in manifest["files"].items():
                if PurePath(name).anchor or ".." in PurePath(name).parts:
                    raise MigrateError(f"{path} names {name}, which is outside {self.root}")
                self.history[name] = [Write(self, name, w["before"], w["after"]) for w in writes]
            self.waiting = set(manifest.get("waiting", ()))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise MigrateError(f"{path} is damaged: {error!r}") from error

    @cached_property
    def names_by_result(self) -> dict[str | None, list[str]]:
        names: dict[str | None, list[str]] = {}
        for name, writes in self.history.items():
            for write in writes[-1:]:
                names.setdefault(write.after, []).append(name)
        return names

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def keep(self, name: str, content: bytes | None, after: str | None = None) -> Write:
        """Copy what is about to be replaced."""
        write = Write(self, name, digest(content), after)
        if not (self.folder / ".gitignore").exists():
            write_atomically(self.folder / ".gitignore", b"*\n")
        if content is not None:
            make_folder(self.folder / "originals")
            make_folder(write.kept_path.parent, like=(self.root / name).parent)
            write_atomically(write.kept_path, content, like=self.root / name)
        return write

    def save(self) -> None:
        files = {
            name: [{"before": write.before, "after": write.after} for write in writes]
            for name, writes in sorted(self.history.items())
            if writes
        }
        manifest = {"format": FORMAT, "files": files, "waiting": sorted(self.waiting)}
        if files:
            write_atomically(self.folder / _MANIFEST, json.dumps(manifest, indent=1).encode())
        else:
            (self.folder / _MANIFEST).unlink(missing_ok=True)

    def sweep(self, disposable: set[str | None]) -> list[Path]:
        """Clear out the copies that no write needs, and give those that were set aside as the only ones."""
        needed = {write.kept_path for writes in self.history.values() for write in writes}
        originals, set_aside = self.folder / "originals", []
        for folder in [Path(folder) for folder, _, _ in os.walk(originals, topdown=False)]:
            remove_drafts(folder)
            for copy in sorted(path for path in folder.iterdir() if path.is_file() and path not in needed):
                name, content = copy.relative_to(originals), copy.read_bytes()
                file = self.root / name.with_suffix("")
                if digest(content) in disposable or (file.is_file() and file.read_bytes() == content):
                    copy.unlink()
                else:
                    make_folder(self.folder / "set-aside")
                    make_folder((self.folder / "set-aside" / name).parent, like=folder)
                    set_aside.append(copy.replace(self.folder / "set-aside" / name))
            if not any(folder.iterdir()):
                folder.rmdir()
        remove_drafts(self.folder)
        if {path.name for path in self.folder.iterdir()} <= {".gitignore"}:
            shutil.rmtree(self.folder)
        return set_aside


class History:
    """What runs have done to files. A run on a folder and one on a part of it may have kept two stores."""

    def __init__(self) -> None:
        self._stores: dict[Path, Store] = {}
        self._above: dict[Path, list[Store]] = {}

    def store_in(self, folder: Path) -> Store:
        if folder not in self._stores:
            self._stores[folder] = Store(folder)
        return self._stores[folder]

    def stores_above(self, folder: Path) -> list[Store]:
        """Those in the folder and in the ones that hold it, nearest first."""
        if folder not in self._above:
            own = [self.store_in(folder)] if _has_store(folder) else []
            self._above[folder] = own + (self.stores_above(folder.parent) if folder.parents else [])
        return self._above[folder]

    def stores_about(self, path: Path) -> list[Store]:
        below = [Path(folder) for folder, names, _ in os.walk(path) if FOLDER in names]
        return [*map(self.store_in, filter(_has_store, below)), *self.stores_above(path.parent)]

    def is_outdated(self) -> bool:
        """Whether a run has written since the stores were read."""
        return any(
            read_if_present(folder / FOLDER / _MANIFEST) != self._stores[folder].manifest
            if folder in self._stores
            else _has_store(folder)
            for folder in self._above
        )

    def writes(self, path: Path) -> list[Write]:
        """Oldest first. Between stores, a write comes after the one that made what it replaced."""
        lists = [[*store.history.get(store.name_of(path), ())] for store in self.stores_above(path.parent)]
        ordered: list[Write] = []

        def lateness(own: list[Write]) -> tuple[bool, int]:
            follows = any(own[0].before == w.after for other in lists if other is not own for w in other)
            return follows, own[0].kept_path.stat().st_mtime_ns if own[0].kept_path.exists() else 0

        while lists := [writes for writes in lists if writes]:
            ordered.append((min(lists, key=lateness) if lists[1:] else lists[0]).pop(0))
        return ordered

    def lineage(self, path: Path, content: bytes | None) -> list[Write]:
        """The writes that led to this content, with or without the user's edits between and after them."""
        writes = self.writes(path) or self._writes_under_former_name(path, content)
        return lineage(writes, content)

    def _writes_under_former_name(self, path: Path, content: bytes | None) -> list[Write]:
        stores = self.stores_above(path.parent)
        wanted = digest(content) if stores else None
        former = (store.root / name for store in stores for name in store.names_by_result.get(wanted, ()))
        return next((self.writes(old) for old in former if not old.exists()), [])

    def is_waiting(self, path: Path) -> bool:
        return any(store.name_of(path) in store.waiting for store in self.stores_above(path.parent))

    def record(
        self, root: Path, changes: Iterable[tuple[Path, bytes | None, bytes]], waiting: dict[Path, bool]
    ) -> None:
        """Keep what is about to be replaced. Call it before writing any of the files."""
        touched: dict[Store, None] = {}
        for path, before, after in changes:
            earlier = self.writes(path)
            store = earlier[-1].store if earlier else self.store_in(root)
            write = store.keep(store.name_of(path), before, digest(after))
            store.history.setdefault(write.name, []).append(write)
            touched[store] = None
        home = self.store_in(root)
        for path, is_waiting in waiting.items():
            if is_waiting and home in touched:
                home.waiting.add(home.name_of(path))
            for store in () if is_waiting else self.stores_above(path.parent):
                if store.name_of(path) in store.waiting:
                    store.waiting.remove(store.name_of(path))
                    touched[store] = None
        for store in touched:
            store.save()


def _has_store(folder: Path) -> bool:
    return os.path.isfile(folder / FOLDER / _MANIFEST)


def lineage(writes: Sequence[Write], content: bytes | None) -> list[Write]:
    """Of a file's writes, those since it last was 1.x code, as it can be again after a switch of branches."""
    current = digest(content)
    # A run or an undo that was cut short leaves writes that never happened, or are undone already.
    for index in reversed(range(len(writes))):
        if current in (writes[index].before, writes[index].after):
            writes = writes[: index + (current == writes[index].after)]
            break
    chain: list[Write] = []
    for write in reversed(writes):
        if write.after != current and _is_before(write, chain[0].replaced() if chain else content):
            break
        chain.insert(0, write)
        current = write.before
    return chain


def _is_before(write: Write, content: bytes | None) -> bool:
    """Whether some later content is still what the write found: 1.x code, and not an edit of its result."""
    replaced = write.replaced()
    if content is None or replaced is None or content == replaced:
        return content == replaced
    old, new = ({line.strip() for line in version.splitlines()} for version in (replaced, content))
    return any(map(_IMPORTS_FLUID.match, old & new)) and not any(map(_IS_MIGRATED.search, new - old))


def first_originals(root: Path) -> dict[str, bytes | None]:
    """The files that turn a folder back into what it was before the first run. None is one that runs made."""
    history, originals = History(), {}
    paths = {store.root / name for store in history.stores_about(root) for name in store.history}
    for path in sorted(path for path in paths if path.is_relative_to(root) and path.is_file()):
        if writes := history.lineage(path, path.read_bytes()):
            originals[path.relative_to(root).as_posix()] = writes[0].replaced()
    return originals


def find_originals(script: Path) -> tuple[Path, dict[str, bytes | None]] | None:
    """The migrated project that holds `script`, and its first originals."""
    stores = History().stores_above(script.resolve().parent)
    return (stores[0].root, first_originals(stores[0].root)) if stores else None
