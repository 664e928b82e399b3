"""The originals kept in `.paddle-migrate/`, and undo. docs/command-line.md describes the format."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import MigrateError
from .files import read_if_present, remove_drafts, write_atomically

FOLDER = ".paddle-migrate"
FORMAT = 1
_IMPORTS_FLUID = re.compile(rb"^\s*(import|from)\s.*\bfluid\b", re.MULTILINE)


class Rewrite(NamedTuple):
    """One write of one file, as SHA-256 digests. `before` is None for a file that we created."""

    before: str | None
    after: str


@dataclass(frozen=True)
class Undone:
    """What `undo` did: `edited` files were changed after the migration, and still hold those edits."""

    restored: tuple[Path, ...]
    edited: tuple[Path, ...]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Store:
    """Every version that a run replaced, by the file's path below `root`, oldest first."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / FOLDER
        if self.folder.is_symlink():
            raise MigrateError(f"{self.folder} is a link, which is not followed: remove it")
        self.history = self._read_manifest()

    def _read_manifest(self) -> dict[str, list[Rewrite]]:
        path = self.folder / "manifest.json"
        if not path.exists():
            return {}
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format"] != FORMAT:
                raise MigrateError(
                    f"{path} has format {manifest['format']}, and this release reads format {FORMAT}: "
                    "upgrade paddle-migrate"
                )
            history = {name: [Rewrite(**step) for step in steps] for name, steps in manifest["files"].items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise MigrateError(f"{path} is damaged: {error!r}") from error
        for name in history:
            if not (self.root / name).resolve().is_relative_to(self.root.resolve()):
                raise MigrateError(f"{path} names {name}, which is outside {self.root}")
        return history

    def _write_manifest(self) -> None:
        files = {name: [step._asdict() for step in steps] for name, steps in sorted(self.history.items())}
        text = json.dumps({"format": FORMAT, "files": files}, indent=1)
        write_atomically(self.folder / "manifest.json", text.encode())

    def _kept_path(self, name: str, digest: str) -> Path:
        return self.folder / "originals" / f"{name}.{digest[:12]}"

    def _content(self, name: str, digest: str | None) -> bytes | None:
        if digest is None:
            return None
        path = self._kept_path(name, digest)
        content = read_if_present(path)
        if content is None or _digest(content) != digest:
            raise MigrateError(f"{path}, the kept original of {name}, is missing or damaged")
        return content

    def keep(self, changes: Mapping[str, tuple[bytes | None, bytes]]) -> None:
        """Record what is about to be replaced. Call it before writing any of the files."""
        write_atomically(self.folder / ".gitignore", b"*\n")
        for name, (before, after) in changes.items():
            if before is not None:
                write_atomically(self._kept_path(name, _digest(before)), before)
            step = Rewrite(None if before is None else _digest(before), _digest(after))
            steps = self.history.setdefault(name, [])
            # Starting again from a version that is already kept supersedes what followed it.
            starts = [earlier.before for earlier in steps]
            if step.before in starts:
                del steps[starts.index(step.before) :]
            steps.append(step)
        self._write_manifest()

    def original(self, name: str) -> bytes | None:
        """The newest kept version that is still 1.x code, else the oldest."""
        versions = [self._content(name, step.before) for step in self.history[name]]
        return next((v for v in reversed(versions) if v and _IMPORTS_FLUID.search(v)), versions[0])

    def undo(self, below: Path, force: bool) -> Undone:
        restored, edited = [], []
        names = [name for name in self.history if (self.root / name).is_relative_to(below)]
        # Files that we created go last: an edited file that stays may still import them.
        for name in sorted(names, key=lambda name: self.history[name][0].before is None):
            path, steps = self.root / name, self.history[name]
            created = steps[0].before is None
            if created and any(other[0].before is not None for other in self.history.values()):
                continue
            content = read_if_present(path)
            wanted = current = None if content is None else _digest(content)
            # A run or an undo that was cut short leaves steps that never happened, or are undone already.
            reached = [index for index, step in enumerate(steps) if current in step]
            del steps[reached[-1] + 1 if reached else len(steps) :]
            while steps and (force or wanted in steps[-1]):
                wanted = steps.pop().before
            if wanted != current:
                self._restore(name, wanted)
                restored.append(path)
            if steps:
                edited.append(path)
            else:
                del self.history[name]
        for folder in {(self.root / name).parent for name in names}:
            remove_drafts(folder)
        if self.history:
            self._write_manifest()
        else:
            (self.folder / "manifest.json").unlink()
            shutil.rmtree(self.folder)
        return Undone(tuple(restored), tuple(edited))

    def _restore(self, name: str, digest: str | None) -> None:
        content = self._content(name, digest)
        if content is None:
            (self.root / name).unlink()
        else:
            write_atomically(self.root / name, content)


def store_above(path: Path) -> Store | None:
    """The nearest store in `path` or a folder that holds it."""
    for folder in (path, *path.parents):
        if (folder / FOLDER / "manifest.json").is_file():
            return Store(folder)
    return None


def find_originals(script: Path) -> tuple[Path, dict[str, bytes | None]] | None:
    """The migrated project that holds `script`, and the files that turn it back into the original."""
    store = store_above(script.resolve())
    if store is None:
        return None
    return store.root, {name: store.original(name) for name in store.history}


def undo(path: str | os.PathLike[str], *, force: bool = False) -> Undone:
    """Put back the originals of `path`, a file or folder that was migrated in place.

    Edits made since the migration stay, unless `force` is set.
    """
    target = Path(path).resolve()
    if not target.exists():
        raise MigrateError(f"{path} does not exist")
    roots = {manifest.parent.parent for manifest in target.glob(f"**/{FOLDER}/manifest.json")}
    roots.update(folder for folder in target.parents if (folder / FOLDER / "manifest.json").is_file())
    stores = [Store(root) for root in sorted(roots, key=lambda root: len(root.parts))]
    stores = [s for s in stores if any((s.root / name).is_relative_to(target) for name in s.history)]
    if not stores:
        raise MigrateError(f"nothing to undo: no originals are kept for {path}")
    restored: dict[Path, None] = {}
    try:
        # Runs on a folder and on its parts keep separate stores, and may have taken turns with a file.
        while True:
            results = [store.undo(target, force) for store in stores if store.history]
            if not any(result.restored for result in results):
                return Undone(tuple(restored), tuple(path for result in results for path in result.edited))
            restored.update(dict.fromkeys(path for result in results for path in result.restored))
    except OSError as error:
        raise MigrateError(f"undo stopped, and can be run again: {error}") from error
