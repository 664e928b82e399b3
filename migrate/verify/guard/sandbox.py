"""A temporary copy of a project, in which its data is linked and not copied."""

import os
import shutil
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ...project.originals import FOLDER
from ..sides import Side

_LEFT_OUT = {FOLDER, ".git", "__pycache__"}
_LARGEST_COPIED_FILE = 1 << 20
_MOST_COPIED_BYTES = 64 << 20
_MOST_ENTRIES = 2000
# Past this, as when the scripts lie in a home folder, whole folders are linked.
_MOST_COPIED_ENTRIES = 3000
# How far up `../shared_code` and `../../data` still lead to the project's neighbours.
_LEVELS_ABOVE = 2


def _is_bulk(folder: Path) -> bool:
    """A virtual environment, or many files with no code among them."""
    if (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists():
        return True
    seen = 0
    for _, folders, files in os.walk(folder):
        if any(name.endswith(".py") for name in files):
            return False
        seen += len(folders) + len(files)
        if seen > _MOST_ENTRIES:
            return True
    return False


class Sandbox:
    """`root` is the copy. It keeps the names of the folders just above the project."""

    def __init__(self, side: Side, folder: Path) -> None:
        self.side, self.folder = side, folder
        self._above = side.root.parents[:_LEVELS_ABOVE]
        self._top = self._above[-1] if self._above else side.root
        self.root = self.inside(side.root)
        self._budget, self._entries = _MOST_COPIED_BYTES, 0

    def inside(self, path: Path) -> Path:
        return self.folder / "project" / path.relative_to(self._top)

    def fill(self) -> None:
        self.root.mkdir(parents=True)
        for parent in self._above:
            for entry in islice(parent.iterdir(), _MOST_ENTRIES) if os.access(parent, os.R_OK) else ():
                if not self.inside(entry).exists():
                    self.inside(entry).symlink_to(entry)
        waiting = deque([self.side.root])
        while waiting:
            waiting += self._copy(waiting.popleft())
        for name, content in self.side.overlay.items():
            path = self.root / name
            self._unlink_folders(path.parent)
            path.unlink(missing_ok=True)
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)

    def _unlink_folders(self, folder: Path) -> None:
        """An overlay must not be written through a link, into the user's own files."""
        for part in reversed([folder, *folder.parents]):
            if part.is_relative_to(self.root) and part.is_symlink():
                source = part.resolve()
                if not source.is_relative_to(self.root):
                    part.unlink()
                    part.mkdir()
                    for entry in source.iterdir():
                        (part / entry.name).symlink_to(entry)

    def _copy(self, folder: Path) -> Iterator[Path]:
        """Yields the folders that are still to be copied."""
        script = self.side.root / self.side.script
        if self._entries > _MOST_COPIED_ENTRIES or _is_bulk(folder):
            # Nothing may run from a link, where even a plain `save` would reach the user's files.
            if not (script.is_relative_to(folder) or Path.cwd().is_relative_to(folder)):
                self.inside(folder).symlink_to(folder)
                return
        self.inside(folder).mkdir(exist_ok=True)
        for source in sorted(folder.iterdir()):
            copy = self.inside(source)
            self._entries += 1
            if source.name in _LEFT_OUT or self.folder.parents[1] == source:
                continue
            if source.is_symlink():
                target = Path(os.path.realpath(source))
                copy.symlink_to(self.inside(target) if target.is_relative_to(self.side.root) else target)
            elif not os.access(source, os.R_OK):
                copy.symlink_to(source)
            elif source.is_dir():
                yield source
            elif source.is_file() and self._is_worth_copying(source):
                shutil.copy2(source, copy)
                copy.chmod(copy.stat().st_mode | 0o200)
            else:
                copy.symlink_to(source)

    def _is_worth_copying(self, file: Path) -> bool:
        size = file.stat().st_size
        if file.suffix == ".py" or size <= min(_LARGEST_COPIED_FILE, self._budget):
            self._budget -= size
            return True
        return False
