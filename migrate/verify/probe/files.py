"""Where the kernel offers no overlay, sends the script's file operations to its view of the file system."""

from __future__ import annotations

import builtins
import errno
import functools
import importlib.machinery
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

from .record import REFUSAL
from .view import View

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_READ, _READ_ENTRY = {"writing": False}, {"writing": False, "follow": False}
_CHANGE, _CHANGE_ENTRY = {"writing": True}, {"writing": True, "follow": False}
_REPLACE, _REPLACE_ENTRY = {**_CHANGE, "keep": False}, {**_CHANGE_ENTRY, "keep": False}
# What each function does to its leading arguments, which are given with their keywords.
_OS_FUNCTIONS: dict[str, dict[str, Any]] = {
    **{name: {"path": _READ} for name in ("stat", "access", "listdir", "scandir", "listxattr", "getxattr")},
    **{name: {"path": _CHANGE} for name in ("chdir", "truncate", "chmod", "chown", "utime", "setxattr")},
    **{name: {"path": _REPLACE_ENTRY} for name in ("mkdir", "rmdir", "remove", "unlink", "mkfifo", "mknod")},
    "lstat": {"path": _READ_ENTRY},
    "rename": {"src": _CHANGE_ENTRY, "dst": _REPLACE_ENTRY},
    "replace": {"src": _CHANGE_ENTRY, "dst": _REPLACE_ENTRY},
    "link": {"src": _CHANGE, "dst": _REPLACE_ENTRY},
    "symlink": {"src": None, "dst": _REPLACE_ENTRY},
}
# Audit events, with the position of the command.
_COMMANDS = {"os.system": 0, "subprocess.Popen": 1, "os.exec": 1, "os.posix_spawn": 1}


def command_of(event: str, args: tuple[Any, ...]) -> str | None:
    """For an audit event that starts a program."""
    if event not in _COMMANDS:
        return None
    command = args[_COMMANDS[event]]
    return " ".join(
        map(os.fsdecode, [command] if isinstance(command, (str, bytes, os.PathLike)) else command)
    )


def replace_everywhere(replacements: dict[int, Any]) -> None:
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
        self.has_view = bool(self._view)
        self.refusals: list[Exception] = []
        self._routing = threading.local()

    def refuse(self, act: str, kind: type[Exception] = PermissionError) -> NoReturn:
        self.refusals.append(kind(f"{REFUSAL} {act}"))
        raise self.refusals[-1]

    def refuse_program(self, command: str) -> NoReturn:
        self.refuse(f"start another program here: {command}")

    @property
    def is_routing(self) -> bool:
        return getattr(self._routing, "on", False)

    @contextmanager
    def _unrouted(self) -> Iterator[None]:
        self._routing.on = True
        try:
            yield
        finally:
            self._routing.on = False

    def route(self, path: str, writing: bool, follow: bool = True, keep: bool = True) -> str:
        """The path to use in place of `path`."""
        if not (self._view and path) or self.is_routing:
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
            replace_everywhere({id(rename): _across_mounts(rename) for rename in (os.rename, os.replace)})
            return

        def by_mode(file: Any, mode: str = "r", *_: Any, **__: Any) -> dict[str, bool]:
            return _REPLACE if "w" in mode else _CHANGE if set(mode) & set("ax+") else _READ

        def by_flags(path: Any, flags: int, *_: Any, **__: Any) -> dict[str, bool]:
            return _REPLACE if flags & os.O_TRUNC else _CHANGE if flags & _WRITE_FLAGS else _READ

        uses = {getattr(os, name): use for name, use in _OS_FUNCTIONS.items() if hasattr(os, name)}
        uses[builtins.open], uses[os.open] = {"file": by_mode}, {"path": by_flags}
        self._guard_databases()
        replace_everywhere({id(function): self._guarded(function, use) for function, use in uses.items()})
        loader: Any = importlib.machinery.SourceFileLoader
        loader.get_data = self._guarded(loader.get_data, {"self": None, "path": _READ})
        # With descriptors, `rmtree` would take a folder that has just been expanded for another.
        vars(shutil)["_use_fd_functions"] = False
        if not self.allows_programs:
            vars(multiprocessing.util)["spawnv_passfds"] = lambda path, *_: self.refuse_program(
                os.fsdecode(path)
            )
        sys.addaudithook(self._audit)

    def _guard_databases(self) -> None:
        def is_routable(database: Any) -> bool:
            address = urlsplit(str(database))
            if address.scheme == "file" and not re.search(r"mode=ro|=memory|:memory:", str(database)):
                self.check_write(unquote(address.path))
            return not str(database).startswith((":memory:", "file:"))

        def authorize(action: int, path: str | None, *_: Any) -> int:
            """`ATTACH` and `VACUUM INTO` open further files. A path in a parameter is not shown."""
            if action == sqlite3.SQLITE_ATTACH and path is None and not self.allows_programs:
                self.refuse("load a database by a parameter here")
            if action == sqlite3.SQLITE_ATTACH and path and is_routable(path):
                self.check_write(path)
            return sqlite3.SQLITE_OK

        route, connect = self._routed, sqlite3.connect

        class Connection(sqlite3.Connection):
            def __init__(self, database: Any, *args: Any, **kwargs: Any) -> None:
                database = route(database, _CHANGE, None) if is_routable(database) else database
                super().__init__(database, *args, **kwargs)
                self.set_authorizer(authorize)

        def connecting(*args: Any, **kwargs: Any) -> Any:
            return connect(*args, **kwargs if len(args) > 5 else {"factory": Connection, **kwargs})

        replace_everywhere({id(connect): connecting, id(sqlite3.Connection): Connection})

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(args[0], int) and args[2] & _WRITE_FLAGS:
            self.check_write(os.fsdecode(args[0]))
        elif (command := command_of(event, args)) is not None:
            self._prepare_program(command)

    def check_write(self, path: str) -> None:
        """For a file that is opened past the functions above, as by `io.FileIO`."""
        if self._view and not self.is_routing and not re.match("/dev/(?!shm/)", path):
            with self._unrouted():
                if self._view.for_writing(path) != os.path.realpath(path):
                    self.refuse(f"change {path} in this way")

    def _prepare_program(self, command: str) -> None:
        """Another program is not routed, so its folders and `>` targets are made ready for its writes."""
        if not self.allows_programs:
            self.refuse_program(command)
        for arrow, target in re.findall(r"""(>>?)\s*["']?([^\s"';|&<>]+)""", command):
            if not os.path.isabs(target):
                self.route(target, writing=True, keep=arrow == ">>")
        for word in re.split(r"""[\s"';|&<>=]+""", command):
            if not os.path.isabs(word):
                self.route(word if os.path.isdir(word) else os.path.dirname(word), writing=True)
