"""The list that an unfinished project carries, since a clone or a copy lacks the kept originals.

Without it, what is left can look just like code for 2.x.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import MigrateError
from ..transforms import RELEASE_NAMES
from .files import read_if_present
from .originals import History
from .store import digest

NAME = "paddle-migrate-unfinished.txt"
_HEADER = """\
# paddle-migrate has done only a part of this project. Commit this list with the migrated files: it keeps
# other checkouts from taking the rest for 2.x code. The run that migrates the last waiting file removes it.
"""
_ENTRY = re.compile(
    r"waiting (?P<waiting>.+)|migrated (?P<migrated>.+) from (?P<digest>[0-9a-f]+)"
    rf"(?: as code for (?P<release>{'|'.join(map(re.escape, RELEASE_NAMES))}))?"
)


@dataclass(frozen=True)
class Group:
    """Files that imports tie together. `migrated` has the short digest of each original.

    `releases` has the Paddle that each original was taken to be written for.
    """

    migrated: Mapping[Path, str]
    waiting: frozenset[Path]
    releases: Mapping[Path, str] = field(default_factory=dict)

    @property
    def files(self) -> frozenset[Path]:
        return self.waiting.union(self.migrated)

    def lost(self) -> list[Path]:
        """The migrated files whose originals are neither kept here nor back in their place."""
        history = History()  # Read after the list, which a run in parallel writes after the originals.

        def is_here(path: Path, original: str) -> bool:
            versions = [
                digest(path.read_bytes() if path.is_file() else None),
                *(write.before for write in history.writes(path)),
            ]
            return any(version and version.startswith(original) for version in versions)

        return [path for path, original in sorted(self.migrated.items()) if not is_here(path, original)]


@dataclass(frozen=True)
class ListChange:
    """None stands for no file."""

    path: Path
    before: bytes | None
    after: bytes | None


class Lists:
    """Those in the folders that hold some files, or above them."""

    def __init__(self, files: Iterable[Path]) -> None:
        folders = {
            folder for parent in {file.parent for file in files} for folder in (parent, *parent.parents)
        }
        paths = sorted(folder / NAME for folder in folders if os.path.isfile(folder / NAME))
        self._groups = {path: [*_read(path)] for path in paths}
        self._changed: set[Path] = set()

    @property
    def groups(self) -> list[Group]:
        return [group for own in self._groups.values() for group in own]

    def update(self, top: Path, found: Group, finished: Collection[Path] = ()) -> None:
        """Joins what is `found` to the groups that share a file with it. A new group is listed in `top`."""
        files = found.files.union(finished)
        earlier = [(path, g) for path, own in self._groups.items() for g in own if g.files & files]
        migrated = {path: old for _, group in earlier for path, old in group.migrated.items()}
        migrated = {path: old for path, old in migrated.items() if path not in found.waiting}
        waiting = found.waiting.union(*(group.waiting for _, group in earlier)).difference(finished)
        migrated = {path: old for path, old in (migrated | {**found.migrated}).items() if path.exists()}
        releases = (item for group in (*(g for _, g in earlier), found) for item in group.releases.items())
        joined = Group(
            migrated,
            frozenset(filter(Path.exists, waiting)),
            {path: release for path, release in releases if path in migrated},
        )
        if [group for _, group in earlier] == [joined]:
            return
        for path, group in earlier:
            self._groups[path].remove(group)
            self._changed.add(path)
        if joined.migrated and joined.waiting:
            home = min([top / NAME, *(path for path, _ in earlier)], key=lambda path: len(path.parts))
            self._groups.setdefault(home, []).append(joined)
            self._changed.add(home)

    def changes(self) -> list[ListChange]:
        return [
            ListChange(path, read_if_present(path), _written(self._groups[path], path.parent))
            for path in sorted(self._changed)
        ]


def _read(path: Path) -> Iterator[Group]:
    try:
        text = path.read_text("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise MigrateError(f"{path} cannot be read: {error.strerror}") from error
    for block in re.split(r"\n\s*\n", text):
        migrated, waiting, releases = {}, set(), dict[Path, str]()
        for line in filter(None, (line.strip() for line in block.split("\n"))):
            if entry := _ENTRY.fullmatch(line):
                file = Path(os.path.normpath(path.parent / (entry["waiting"] or entry["migrated"])))
                if entry["waiting"]:
                    waiting.add(file)
                else:
                    migrated[file] = entry["digest"]
                    releases |= {file: entry["release"]} if entry["release"] else {}
            elif not line.startswith("#"):
                raise MigrateError(f"{path} is damaged: correct or delete its line `{line}`")
        if migrated or waiting:
            yield Group(migrated, frozenset(waiting), releases)


def _written(groups: list[Group], folder: Path) -> bytes | None:
    def name(path: Path) -> str:
        return Path(os.path.relpath(path, folder)).as_posix()

    def migrated(group: Group, path: Path) -> str:
        release = f" as code for {group.releases[path]}" if path in group.releases else ""
        return f"migrated {name(path)} from {group.migrated[path]}{release}\n"

    blocks = sorted(
        "".join(migrated(group, path) for path in sorted(group.migrated))
        + "".join(f"waiting {name(path)}\n" for path in sorted(group.waiting))
        for group in groups
    )
    return "\n".join([_HEADER, *blocks]).encode(errors="surrogateescape") if blocks else None
