"""The private files of one run. docs/isolation.md describes the three modes."""

import json
import os
import site
import stat
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..probe.view import View
from ..sides import Side
from . import overlay
from .project_copy import ProjectCopy

MODES = ("overlay", "landlock", "python")
_CONFINE = Path(__file__).with_name("confine.py")


@dataclass(frozen=True)
class Isolation:
    """`allows_programs` covers all code whose writes Python cannot see, so unknown C libraries too."""

    mode: str
    allows_programs: bool = True


def _real_files(path: Path) -> Iterator[Path]:
    if path.is_symlink() or not path.is_dir():
        yield path
    else:
        yield from (Path(folder, name) for folder, _, names in os.walk(path) for name in names)


def _is_unchanged(copy: os.stat_result, real: Path) -> bool:
    try:
        return (copy.st_size, copy.st_mtime_ns) == (real.stat().st_size, real.stat().st_mtime_ns)
    except OSError:
        return False


def _is_incidental(path: Path) -> bool:
    """Shared memory, and the caches and settings that libraries keep in the home folder."""
    in_home = path.is_relative_to(Path.home()) and path.relative_to(Path.home()).parts[0].startswith(".")
    return in_home or path.is_relative_to("/dev")


class Sandbox:
    """`root` is the project as the script sees it. Whatever it writes to /a/b ends up in FOLDER/files/a/b."""

    def __init__(self, side: Side, folder: Path, isolation: Isolation) -> None:
        self.side, self.folder, self.isolation = side, folder, isolation
        self._view = View(str(folder), links=isolation.mode == "landlock")
        self._has_overlay = isolation.mode == "overlay"
        self.root = self.inside(side.root)
        self._filled_at = 0

    def inside(self, path: Path) -> Path:
        """An absolute path, as other programs of the run must be given it."""
        return path if self._has_overlay else Path(self._view.mirror + str(path))

    def name_of(self, filename: str) -> str:
        """The name of a file that the run saw: relative to the project, or absolute outside it."""
        path = Path(self._view.real_name(os.path.normpath(filename)))
        return (path.relative_to(self.side.root) if path.is_relative_to(self.side.root) else path).as_posix()

    def fill(self) -> None:
        (self.folder / "tmp").mkdir(parents=True)
        if self._has_overlay:
            overlay.fill_upper_layer(self.side, Path(self._view.mirror))
        else:
            ProjectCopy(self.side, self._view, self.folder.parents[1]).fill()
        self._filled_at = time.time_ns()

    def _private_home(self) -> dict[str, str]:
        """Paddle makes this folder as it is imported, before any hook is in place."""
        home = Path.home().resolve()
        os.makedirs(self._view.for_writing(str(home / ".cache/paddle/dataset")), exist_ok=True)
        return {"HOME": str(self.inside(home)), "PYTHONUSERBASE": site.getuserbase()}

    def confined(
        self, command: Sequence[str], working_folder: Path, environment: Mapping[str, str]
    ) -> list[str]:
        """A command that runs `command` in here."""
        needed, wanted = overlay.trees_to_cover(self.side) if self._has_overlay else ([], [])
        if command and not self._has_overlay:
            working_folder = Path(self._view.for_writing(str(working_folder)))
            environment = {**environment, **self._private_home()}
        plan = {
            "mode": self.isolation.mode,
            "allows_programs": self.isolation.allows_programs,
            "needed_trees": needed,
            "wanted_trees": wanted,
            "command": command,
            "working_folder": str(working_folder),
            "environment": {**environment, "PWD": str(working_folder), "TMPDIR": str(self.folder / "tmp")},
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "plan.json").write_text(json.dumps(plan))
        return [sys.executable, str(_CONFINE), str(self.folder)]

    def written(self) -> dict[str, Path | None]:
        """Where to read each file that the run wrote, by `name_of`. None for a deleted project file."""
        files = {}
        for real, place in self._changes(Path("/"), replaces_real=not self._has_overlay):
            name = self.name_of(str(real))
            if os.path.isabs(name):
                counts = place is not None and not _is_incidental(real)
            else:
                counts = place is not None or self.side.overlay.get(name, b"") is not None
            if counts and "__pycache__" not in real.parts:
                files[name] = place
        return dict(sorted(files.items()))

    def _changes(self, folder: Path, replaces_real: bool) -> Iterator[tuple[Path, Path | None]]:
        """`replaces_real` says that the private folder replaces the real one, and is not laid over it."""
        private = Path(self._view.mirror + str(folder))
        replaces_real = replaces_real or overlay.hides_real_folder(private)
        names = set(os.listdir(private))
        if replaces_real and folder.is_relative_to(self.side.root) and folder.is_dir():
            for name in set(os.listdir(folder)) - names:
                yield from ((file, None) for file in _real_files(folder / name))
        for name in names:
            status = (private / name).lstat()
            if stat.S_ISDIR(status.st_mode):
                yield from self._changes(folder / name, replaces_real)
            elif stat.S_ISCHR(status.st_mode):
                yield from ((file, None) for file in _real_files(folder / name))
            elif stat.S_ISREG(status.st_mode) and status.st_ctime_ns > self._filled_at:
                if not _is_unchanged(status, folder / name):
                    yield folder / name, private / name
