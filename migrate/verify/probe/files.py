"""Keeping the script's writes away from the user's files.

The copy of the project reaches large files and neighbouring folders through links. A write
there first replaces the link by a private copy. A write to any other place goes to a shadow folder.
"""

from __future__ import annotations

import builtins
import io
import os
import re
import shutil
import sys
import threading
from typing import Any

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Audit events, with the positions of each path that they change and of its `dir_fd`.
_CHANGES = {
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.mkdir": [(0, 2)],
    "os.rename": [(0, 2), (1, 3)],
    "os.link": [(1, 3)],
    "os.symlink": [(1, 2)],
}
_COMMANDS = {"os.system": 0, "subprocess.Popen": 1}


def _within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


class FileGuard:
    def __init__(self, sandbox: str) -> None:
        self._sandbox = sandbox
        self._shadow = os.path.join(sandbox, "shadow")
        # Paddle downloads its data sets into the cache, and both sides should find them there.
        self._shared = ["/dev", "/proc", os.path.realpath(os.path.expanduser("~/.cache/paddle"))]
        self._working = threading.local()

    def install(self) -> None:
        real_open = builtins.open

        def guarded_open(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
            if isinstance(file, (str, os.PathLike)) and not kwargs.get("opener"):
                file = self.route(
                    os.fspath(file), writing=bool(set(mode) & set("wax+")), keep="w" not in mode
                )
            return real_open(file, mode, *args, **kwargs)

        builtins.open = io.open = guarded_open
        sys.addaudithook(self._audit)

    def route(self, path: str, writing: bool, keep: bool = False) -> str:
        """The path to open in place of `path`. With `keep`, a private copy starts with the old contents."""
        if getattr(self._working, "on", False):
            return path
        absolute = os.path.abspath(path)
        shadow = self._shadow + absolute
        if not writing:
            return shadow if os.path.isfile(shadow) else path
        self._working.on = True
        try:
            if _within(absolute, self._sandbox):
                self._make_private(os.path.dirname(absolute))
                if os.path.islink(absolute) and not self._is_writable(absolute):
                    source = os.path.realpath(absolute)
                    os.remove(absolute)
                    if keep:
                        shutil.copyfile(source, absolute)
            if self._is_writable(absolute):
                return path
            os.makedirs(os.path.dirname(shadow), exist_ok=True)
            if keep and os.path.isfile(absolute) and not os.path.exists(shadow):
                shutil.copyfile(absolute, shadow)
            return shadow
        finally:
            self._working.on = False

    def _is_writable(self, path: str) -> bool:
        real = os.path.realpath(path)
        return any(_within(real, folder) for folder in (self._sandbox, *self._shared))

    def _make_private(self, folder: str) -> None:
        """Turn each linked folder on the way to `folder` into a real one that holds links."""
        if not _within(folder, self._sandbox) or folder == self._sandbox:
            return
        self._make_private(os.path.dirname(folder))
        if os.path.islink(folder) and os.path.isdir(folder) and not self._is_writable(folder):
            source = os.path.realpath(folder)
            os.remove(folder)
            os.mkdir(folder)
            for name in os.listdir(source):
                os.symlink(os.path.join(source, name), os.path.join(folder, name))

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            # Descriptors, and files that `open` has already routed, pass the check below.
            if isinstance(args[0], int) or not args[2] & _WRITE_FLAGS:
                return
        elif event not in _CHANGES and event not in _COMMANDS and event != "shutil.rmtree":
            return
        if getattr(self._working, "on", False):
            return
        if event == "open":
            path = os.fsdecode(args[0])
            if self.route(path, writing=True, keep=not args[2] & os.O_TRUNC) != path:
                self._refuse(path)
            return
        self._working.on = True
        try:
            self._prepare(event, args)
        finally:
            self._working.on = False

    def _prepare(self, event: str, args: tuple[Any, ...]) -> None:
        if event in _COMMANDS:
            command = args[_COMMANDS[event]]
            words = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
            for word in re.split(r"""[\s"';|&<>=]+""", " ".join(map(os.fsdecode, words))):
                self._make_private(os.path.abspath(word))
        elif event == "shutil.rmtree":
            path = os.path.abspath(os.fsdecode(args[0]))
            self._make_private(path)
            if os.path.exists(path) and not self._is_writable(path):
                self._refuse(path)
        else:
            for position, descriptor in _CHANGES[event]:
                # A path relative to a descriptor comes from `rmtree`, which was checked as a whole.
                if args[descriptor] in (None, -1):
                    path = os.path.abspath(os.fsdecode(args[position]))
                    self._make_private(os.path.dirname(path))
                    if event != "os.mkdir" and not self._is_writable(os.path.dirname(path)):
                        self._refuse(path)

    def _refuse(self, path: str) -> None:
        raise PermissionError(f"paddle-migrate does not let the script change {path}, outside its project")
