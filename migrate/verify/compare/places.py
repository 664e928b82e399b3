"""Where checkpoints and exports lie, apart from what their layouts add to the path."""

import posixpath
import re
from collections import defaultdict
from typing import Literal, NamedTuple

from .contents import File
from .state import Comparison
from .texts import Text, first_mismatch

_FRACTION = re.compile(r"\[?(\d+\.\d+(?:e-\d+)?)\]?")


class _Place(NamedTuple):
    """What the script called it: a folder with a file for each tensor, a file of them all, or a prefix."""

    path: str
    form: Literal["folder", "combined", "prefix"]

    def paths_beside(self, other: "_Place") -> set[str]:
        """In another form, a folder's name may have become a file's."""
        if self.form in (other.form, "folder"):
            return {self.path}
        return {self.path, posixpath.dirname(self.path) or "."}


def _place(file: File, nested: set[str]) -> _Place:
    """A parameter with one of the `nested` names, which hold a slash, is saved in a folder further down."""
    if file.layout != "raw":
        return _Place(file.name.removesuffix(file.layout), "prefix")
    if len(file.tensors) > 1:
        return _Place(file.name, "combined")
    start = min((at for name in nested if (at := f"/{file.name}".rfind(f"/{name}")) >= 0), default=None)
    folder = posixpath.dirname(file.name) if start is None else file.name[:start].rstrip("/")
    return _Place(folder or ".", "folder")


def _is_one_path(old: str, new: str, rtol: float) -> bool:
    """A name may hold a rounded loss."""
    ours, theirs = _FRACTION.split(old), _FRACTION.split(new)
    return ours[::2] == theirs[::2] and not first_mismatch(
        Text((), tuple(ours[1::2])), Text((), tuple(theirs[1::2])), rtol
    )


class Places:
    def __init__(self, comparison: Comparison, old: list[File], new: list[File]) -> None:
        self._comparison = comparison
        nested = {
            p.name for side in (comparison.old, comparison.new) for p in side.parameters if "/" in p.name
        }
        self._old: dict[_Place, list[File]] = defaultdict(list)
        self._new: dict[_Place, list[File]] = defaultdict(list)
        for places, files in (self._old, old), (self._new, new):
            for file in files:
                places[_place(file, nested)].append(file)
        self._partners: dict[str, set[str]] = {}
        by_path: dict[str, list[_Place]] = defaultdict(list)
        for place in self._new:
            by_path[place.path].append(place)
        for place, files in self._old.items():
            others = by_path.get(place.path) or [o for o in self._new if self._is_one(place, o)]
            names = {file.name for other in others for file in self._new[other]}
            self._partners.update(dict.fromkeys((file.name for file in files), names))

    def _is_one(self, old: _Place, new: _Place) -> bool:
        return any(
            _is_one_path(ours, theirs, self._comparison.text_tolerance)
            for ours in old.paths_beside(new)
            for theirs in new.paths_beside(old)
        )

    def partners(self, old: File) -> set[str]:
        """The names of the new files at the place of an old one."""
        return self._partners.get(old.name, set())

    def check(self) -> None:
        taken = set().union(*self._partners.values())
        added = [
            (place, file) for place, files in self._new.items() for file in files if file.name not in taken
        ]
        for place, files in sorted(self._old.items()):
            # One prefix can stand for two files, such as the parameters and the optimizer's state.
            there = self.partners(files[0])
            layouts = {f.layout for f in files if not any(name.endswith(f.layout) for name in there)}
            found = next((pair for pair in added if pair[1].layout in layouts), None)
            if there and not (found and place.form == "prefix"):
                continue
            if found:
                message = f"the new script saves {found[0].path}, and the old one {place.path}"
                self._comparison.diverge("file", found[1].stack, message)
            else:
                what = f"where checkpoints lie: the new script has none at {place.path}"
                self._comparison.leave_out("place", what, files[0].stack)
