"""Where the kernel offers no overlay, sends the script's file operations to its view of the file system."""

from __future__ import annotations

import builtins
import errno
import functools
import importlib
import importlib.machinery
import importlib.util
import json
import multiprocessing.util
import os
import pathlib
import re
import shutil
import sqlite3
import sys
import threading
from contextlib import contextmanager
from typing import Any, Callable, Iterator, NoReturn
from urllib.parse import unquote, urlsplit

from .view import View

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_READ, _READ_ENTRY = {"writing": False}, {"writing": False, "follow": False}
_CHANGE, _CHANGE_ENTRY = {"writing": True}, {"writing": True, "follow": False}
_REPLACE, _REPLACE_ENTRY = {**_CHANGE, "keep": False}, {**_CHANGE_ENTRY, "keep": False}
# What each function does to its leading arguments, which are given with their keywords.
_OS_FUNCTIONS: dict[str, dict[str, Any]] = {
    **{name: {"path": _READ} for name in ("stat", "access", "listdir", "scandir", "listxattr", "getxattr")},
    **{name: {"path": _CHANGE} for name in ("chdir", "truncate", "chmod", "chown", "utime", "setxattr")},
    **{name: {"path": _REPLACE_ENTRY} for name in ("mkdir", "rmdir", "remove", "unlink", "mkfifo")},
    "lstat": {"path": _READ_ENTRY},
    "rename": {"src": _CHANGE_ENTRY, "dst": _REPLACE_ENTRY},
    "replace": {"src": _CHANGE_ENTRY, "dst": _REPLACE_ENTRY},
    "link": {"src": _CHANGE, "dst": _REPLACE_ENTRY},
    "symlink": {"src": None, "dst": _REPLACE_ENTRY},
}
_OPENCV_FUNCTIONS = {"imread": _READ, "VideoCapture": _READ, "imwrite": _REPLACE, "VideoWriter": _REPLACE}
# Audit events, with the position of the command.
_COMMANDS = {"os.system": 0, "subprocess.Popen": 1, "os.exec": 1, "os.posix_spawn": 1}


def refuse_program(command: str) -> NoReturn:
    raise PermissionError(f"paddle-migrate does not let the script start another program here: {command}")


def _replace_everywhere(replacements: dict[int, Any]) -> None:
    """Also where a module has bound the function under a name of its own, as `tarfile` does `open`."""
    for module in list(sys.modules.values()):
        for name, value in list(getattr(module, "__dict__", {}).items()):
            if id(value) in replacements:
                setattr(module, name, replacements[id(value)])
    # Before Python 3.11, paths reach `os` through a class.
    accessor = getattr(pathlib, "_NormalAccessor", object)
    for name, value in list(vars(accessor).items()):
        if id(value) in replacements:
            setattr(accessor, name, staticmethod(replacements[id(value)]))


def _across_mounts(rename: Callable[..., None]) -> Callable[..., None]:
    """Overlays split one file system into several, and cannot rename a folder that was there before."""

    @functools.wraps(rename)
    def move(src: Any, dst: Any, **folders: Any) -> None:
        try:
            rename(src, dst, **folders)
        except OSError as error:
            if error.errno != errno.EXDEV or folders:
                raise
            os.lstat(src)  # The kernel refuses before it looks for the source.
            if os.path.lexists(dst):
                (os.rmdir if os.path.isdir(src) else os.remove)(dst)
            if os.path.isdir(src) and not os.path.islink(src):
                shutil.copytree(src, dst, symlinks=True)
                shutil.rmtree(src)
            else:
                shutil.copy2(src, dst, follow_symlinks=False)
                os.remove(src)

    return move


class FileGuard:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, "plan.json"), encoding="utf-8") as stream:
            plan = json.load(stream)
        self._view = None if plan["mode"] == "overlay" else View(folder, links=plan["mode"] == "landlock")
        self.allows_programs: bool = plan["allows_programs"]
        self._routing = threading.local()

    @contextmanager
    def _unrouted(self) -> Iterator[None]:
        self._routing.on = True
        try:
            yield
        finally:
            self._routing.on = False

    def route(self, path: str, writing: bool, follow: bool = True, keep: bool = True) -> str:
        """The path to use in place of `path`."""
        if not (self._view and path) or getattr(self._routing, "on", False):
            return path
        with self._unrouted():
            if writing:
                return self._view.for_writing(path, follow, keep)
            place = self._view.for_reading(path, follow)
            # A path that leads there anyway stays, since `scandir` and `file.name` hand it back.
            return path if follow and place == os.path.realpath(path) else place

    def _routed(self, path: Any, use: dict[str, bool], folder: int | None) -> Any:
        """`folder` is the descriptor that the path starts from."""
        if not isinstance(path, (str, bytes, os.PathLike)):
            return path
        routed = self.route(
            os.path.join("" if folder is None else f"/proc/self/fd/{folder}", os.fsdecode(path)), **use
        )
        return os.fsencode(routed) if isinstance(path, bytes) else routed

    def _guarded(self, function: Callable[..., Any], uses: dict[str, Any]) -> Callable[..., Any]:
        """A use may be a function of the call's other arguments."""

        @functools.wraps(function, updated=())
        def guarded(*args: Any, **kwargs: Any) -> Any:
            positional = list(args)
            for position, (name, use) in enumerate(uses.items()):
                use = use(*args, **kwargs) if callable(use) else use
                if use is None:
                    continue
                folder = kwargs.pop("dir_fd", kwargs.pop(f"{name}_dir_fd", None))
                if position < len(args):
                    positional[position] = self._routed(args[position], use, folder)
                elif name in kwargs:
                    kwargs[name] = self._routed(kwargs[name], use, folder)
            return function(*positional, **kwargs)

        return guarded

    def install(self) -> None:
        if not self._view:
            _replace_everywhere({id(rename): _across_mounts(rename) for rename in (os.rename, os.replace)})
            return

        def by_mode(file: Any, mode: str = "r", *_: Any, **__: Any) -> dict[str, bool]:
            return _REPLACE if "w" in mode else _CHANGE if set(mode) & set("ax+") else _READ

        def by_flags(path: Any, flags: int, *_: Any, **__: Any) -> dict[str, bool]:
            return _REPLACE if flags & os.O_TRUNC else _CHANGE if flags & _WRITE_FLAGS else _READ

        def by_database(database: Any, *_: Any, **__: Any) -> dict[str, bool] | None:
            address = urlsplit(str(database))
            if address.scheme == "file" and not re.search(r"mode=ro|=memory|:memory:", str(database)):
                self._check_write(unquote(address.path))
            return None if str(database).startswith((":memory:", "file:")) else _CHANGE

        uses = {getattr(os, name): use for name, use in _OS_FUNCTIONS.items() if hasattr(os, name)}
        uses[builtins.open], uses[os.open] = {"file": by_mode}, {"path": by_flags}
        uses[sqlite3.connect] = {"database": by_database}
        if importlib.util.find_spec("cv2"):
            opencv = importlib.import_module("cv2")
            uses.update({getattr(opencv, name): {"filename": use} for name, use in _OPENCV_FUNCTIONS.items()})
        _replace_everywhere({id(function): self._guarded(function, use) for function, use in uses.items()})
        loader: Any = importlib.machinery.SourceFileLoader
        loader.get_data = self._guarded(loader.get_data, {"self": None, "path": _READ})
        # With descriptors, `rmtree` would take a folder that has just been expanded for another.
        vars(shutil)["_use_fd_functions"] = False
        if not self.allows_programs:
            vars(multiprocessing.util)["spawnv_passfds"] = lambda path, *_: refuse_program(os.fsdecode(path))
        sys.addaudithook(self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(args[0], int) and args[2] & _WRITE_FLAGS:
            self._check_write(os.fsdecode(args[0]))
        elif event in _COMMANDS:
            command = args[_COMMANDS[event]]
            words = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
            self._prepare_program(" ".join(map(os.fsdecode, words)))

    def _check_write(self, path: str) -> None:
        """For a file that is opened past the functions above, as by `io.FileIO`."""
        if self._view and not getattr(self._routing, "on", False) and not path.startswith("/dev/"):
            with self._unrouted():
                if self._view.for_writing(path) != os.path.realpath(path):
                    raise PermissionError(f"paddle-migrate does not let the script change {path} in this way")

    def _prepare_program(self, command: str) -> None:
        """Another program is not routed, so its folders and `>` targets are made ready for its writes."""
        if not self.allows_programs:
            refuse_program(command)
        for arrow, target in re.findall(r"""(>>?)\s*["']?([^\s"';|&<>]+)""", command):
            if not os.path.isabs(target):
                self.route(target, writing=True, keep=arrow == ">>")
        for word in re.split(r"""[\s"';|&<>=]+""", command):
            if not os.path.isabs(word):
                self.route(word if os.path.isdir(word) else os.path.dirname(word), writing=True)
