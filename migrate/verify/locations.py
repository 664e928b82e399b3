"""Maps a recorded stack to a line of the user's project."""

import os
from functools import cache
from pathlib import Path

from .guard.sandbox import Sandbox
from .probe.frames import is_helper_module
from .probe.record import Stack
from .result import Location


def _shown(path: Path) -> str:
    path = Path(os.path.normpath(path))
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


class Locator:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._names = cache(sandbox.name_of)
        self._lines: dict[str, list[bytes]] = {}
        self.is_helper = cache(self._is_helper)

    def _is_helper(self, filename: str) -> bool:
        source = self._sandbox.side.read(self._names(filename)) if filename.endswith(".py") else None
        return is_helper_module(source or b"")

    def own_frames(self, stack: Stack) -> Stack:
        """Without the helper module's frames, so that a fault in a helper is reported at its caller."""
        return tuple(frame for frame in stack if not self.is_helper(frame[0])) or stack

    def __call__(self, stack: Stack) -> Location | None:
        for filename, line in self.own_frames(stack):
            name = self._names(filename)
            if name not in self._lines:
                self._lines[name] = (self._sandbox.side.read(name) or b"").splitlines()
            # A loaded model quotes the lines of whatever script once saved it.
            if 0 < line <= len(self._lines[name]):
                source = self._lines[name][line - 1].decode(errors="replace").strip()
                side = self._sandbox.side
                if side.notebook and name == side.script.as_posix():
                    cell, line = side.notebook.place(side.notebook.module, line)
                    return Location(f"{_shown(side.root / name)}:cell {cell}", line, source)
                return Location(_shown(side.root / name), line, source)
        return None

    def place(self, stack: Stack) -> tuple[list[bytes], int]:
        """The stripped lines of the file that a stack ends in, and the index of that line."""
        filename, line = next(iter(self.own_frames(stack)), ("", 0))
        source = self._sandbox.side.read(self._names(filename)) or b""
        return [text.strip() for text in source.splitlines()], line - 1

    def without_copy(self, text: str) -> str:
        text = text.replace(f"{self._sandbox.root}{os.sep}", "").replace(str(self._sandbox.root), os.curdir)
        return text.replace(str(self._sandbox.folder), "")
