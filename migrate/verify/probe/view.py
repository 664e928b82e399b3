"""The file system as a script sees it where the kernel offers no overlay.

`files/` in the run's folder mirrors the whole file system, so `/data/a` is `files/data/a`. What has not
been copied has a stand-in there: a link that a write replaces with a private copy. Under Landlock
it leads to the real file. Otherwise it leads to `absent/data/a`, so that no write can follow it.
"""

from __future__ import annotations

import os
import shutil
from contextlib import suppress


def is_within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


class View:
    def __init__(self, folder: str, links: bool) -> None:
        self.mirror = os.path.join(folder, "files")
        self._absent = os.path.join(folder, "absent")
        self._links = links
        self._untouched = (os.path.dirname(folder), "/proc", "/sys")

    def real_name(self, path: str) -> str:
        """The path that a place in the mirror stands for."""
        for prefix in (self.mirror, self._absent):
            if is_within(path, prefix):
                return path[len(prefix) :] or os.sep
        return path

    def stand_in(self, real: str) -> None:
        target = real if self._links else self._absent + real
        if not self._links and os.path.isdir(real):
            os.makedirs(target, exist_ok=True)
        os.symlink(target, self.mirror + real)

    def _is_stand_in(self, place: str) -> bool:
        if not (is_within(place, self.mirror) and os.path.islink(place)):
            return False
        return os.readlink(place) in (self.real_name(place), self._absent + self.real_name(place))

    def add(self, real: str) -> None:
        """Show an entry without copying it. The user's own links stay links, and lead into the mirror."""
        with suppress(FileExistsError):
            if os.path.islink(real):
                os.symlink(self.mirror + os.path.realpath(real), self.mirror + real)
            else:
                self.stand_in(real)

    def expand(self, real: str) -> None:
        """Make a folder of the mirror that can be written to, and that shows the real one's entries."""
        os.makedirs(self.mirror + real, exist_ok=True)
        if os.access(real, os.R_OK):
            for name in os.listdir(real):
                self.add(os.path.join(real, name))

    def _place(self, path: str, follow: bool) -> str:
        """Where `path` lies in the mirror. Devices and the verifier's own files have no place there."""
        parent, name = os.path.split(path.rstrip(os.sep))
        if follow or name in ("", ".", ".."):
            # Resolving /dev/stdout would give the name of a pipe.
            resolved = path if is_within(path, "/dev") else os.path.realpath(path)
        else:
            resolved = os.path.join(os.path.realpath(parent), name)
        real = self.real_name(resolved)
        is_device = is_within(real, "/dev") and not is_within(real, "/dev/shm")
        if is_device or any(is_within(real, folder) for folder in self._untouched):
            return real
        return self.mirror + real

    def for_reading(self, path: str, follow: bool = True) -> str:
        place = self._place(path, follow)
        if not is_within(place, self.mirror):
            return place
        if follow or self._is_stand_in(place):
            place = os.path.realpath(place)
        else:
            place = os.path.join(os.path.realpath(os.path.dirname(place)), os.path.basename(place))
        return self.real_name(place) if is_within(place, self._absent) else place

    def for_writing(self, path: str, follow: bool = True, keep: bool = True) -> str:
        """A private place for `path`. With `keep`, a file there starts with the real one's content."""
        place = self._place(path, follow)
        self._make_private(place, keep)
        # A folder that has only now been expanded may hold a link of the user's.
        return place if place == self._place(path, follow) else self.for_writing(path, follow, keep)

    def _make_private(self, place: str, keep: bool) -> None:
        if place == self.mirror or not is_within(place, self.mirror):
            return
        self._make_private(os.path.dirname(place), keep)
        if self._is_stand_in(place):
            real = self.real_name(place)
            os.remove(place)
            if os.path.isdir(real):
                self.expand(real)
            elif keep and os.path.isfile(real):
                shutil.copy2(real, place)
            else:
                open(place, "wb").close()
