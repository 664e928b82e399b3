"""Compiled code bypasses Python's file hooks. Known functions are redirected; others may be refused."""

from __future__ import annotations

import _imp
import ctypes
import functools
import gc
import os
import re
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from types import FrameType, ModuleType
from typing import Any, Callable, Iterator

from .files import FileGuard, replace_everywhere
from .frames import PROBE_FOLDER

# Their compiled parts write only to files that Python opened, or through the functions in `_WRITERS`.
_KNOWN = re.compile(
    r"(paddle|bfloat16|safetensors|numpy|scipy|pandas|sklearn|threadpoolctl|skimage|pywt|PIL|cv2|pycocotools"
    r"|matplotlib|contourpy|kiwisolver|fontTools|_?yaml|google\.(protobuf|_upb)|regex|markupsafe|wcwidth"
    r"|charset_normalizer|packaging)(\.|$)"
)
_UNKNOWN_OF_PYTHONS = {"_dbm", "_gdbm"}
_PYTHONS_FOLDER = os.path.dirname(os.path.realpath(os.__file__)) + os.sep

# For each package, a pattern for its compiled functions, classes and `Class.method`s that take a path.
_WRITERS = {
    "cv2": r"^imwrite|^write|^(VideoWriter|FileStorage)(\.open)?$|\.save$|\.dumpTo|shrinkCaffe"
    r"|(Feature2D|Matcher|BRISK|SIFT|ORB|KAZE|MSER|Detector)\.write$|CascadeClassifier.convert",
    "paddle": r"(?i:(^|[._])(save|dump)(?!d))|^serialize_pir|to_file$|to_dot_files|^disable_profiler"
    r"|debug_path|cache_dir|collect_shape_range",
    "readline": "(write|append)_history_file",
    "safetensors": "^serialize_file",
    "scipy": "^open_write_file|^odr$",
}
_READERS = {
    "cv2": "^imread|^VideoCapture$",
    "paddle": r"^_?load_(\w+_dict|\w*func|\w+_tensor|selected_rows)$|^deserialize_pir",
    "scipy": "^open_read_file",
}
# These start programs, load libraries, or choose for themselves where to write.
_UNROUTABLE = {"paddle": "^load_op_|^run_cmd|^shell_execute|set_download_cmd|enable_save_optim_model"}


def _is_pythons(path: str) -> bool:
    is_inside = os.path.realpath(path).startswith(_PYTHONS_FOLDER) or "/lib-dynload/" in path
    return is_inside and "-packages" not in path


def _is_known(name: str, path: str | None) -> bool:
    return name not in _UNKNOWN_OF_PYTHONS and bool(not path or _KNOWN.match(name) or _is_pythons(path))


def _members(module: ModuleType, seen: set[int]) -> Iterator[tuple[Any, str, str]]:
    """(owner, name, name with its class), also in the modules that a compiled one makes for itself."""
    seen.add(id(module))
    for name, value in list(vars(module).items()):
        is_new = id(value) not in seen
        if isinstance(value, type) and is_new:
            seen.add(id(value))
            yield from ((value, member, f"{name}.{member}") for member in list(vars(value)))
        elif isinstance(value, ModuleType) and is_new and not (value.__spec__ and value.__spec__.origin):
            yield from _members(value, seen)
        yield module, name, name


def _set(owner: Any, name: str, value: Any) -> None:
    try:
        setattr(owner, name, value)
    except TypeError:  # A type written in C.
        gc.get_referents(vars(owner))[0][name] = value
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


class NativeGuard:
    def __init__(self, files: FileGuard) -> None:
        self._files = files

    def install(self) -> None:
        if not self._files.has_view:
            return
        replaced: dict[int, Any] = {}
        for name, module in list(sys.modules.items()):
            path = getattr(module, "__dict__", {}).get("__file__") or ""
            if not (path.endswith(tuple(EXTENSION_SUFFIXES)) or name in sys.builtin_module_names):
                continue
            replaced.update(self._route(name, module))
            if not (self._files.allows_programs or _is_known(module.__name__, path)):
                self._forget(name.partition(".")[0])
        # OpenCV's package takes the place of its compiled module.
        if "cv2" in sys.modules and not hasattr(sys.modules["cv2"].imwrite, "__wrapped__"):
            replaced.update(self._route("cv2", getattr(sys.modules["cv2"], "_native", sys.modules["cv2"])))
        replace_everywhere(replaced)
        for kind in ("dynamic", "builtin"):
            for step, hook in (("create", self._on_create), ("exec", self._on_exec)):
                name = f"{step}_{kind}"
                setattr(_imp, name, functools.partial(hook, getattr(_imp, name)))
        if not self._files.allows_programs:
            sys.addaudithook(self._audit)

    def _forget(self, package: str) -> None:
        """Paddle's own imports brought it in. The script's import must come past `_on_create`."""
        for name in list(sys.modules):
            if name.partition(".")[0] == package and not _KNOWN.match(name) and name != "google":
                del sys.modules[name]

    def _on_create(self, original: Any, spec: Any, *more: Any) -> Any:
        """An `ImportError`, so that a library does without what only makes it faster."""
        path = spec.origin if spec.has_location else None
        if not (self._files.allows_programs or _is_known(spec.name, path)):
            self._files.refuse(f"load the compiled module {spec.name} here", ImportError)
        return original(spec, *more)

    def _on_exec(self, original: Any, module: ModuleType) -> Any:
        status = original(module)
        self._route(module.__name__, module)
        return status

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event not in ("ctypes.dlopen", "ctypes.dlsym"):
            return
        frame: FrameType = sys._getframe(1)
        while frame.f_back and re.search(r"^ctypes\b|\.ctypeslib", frame.f_globals.get("__name__", "")):
            frame = frame.f_back
        path = frame.f_code.co_filename
        if not (path.startswith(PROBE_FOLDER) or _is_known(frame.f_globals.get("__name__", ""), path)):
            self._files.refuse("load C code with ctypes here")

    def _route(self, name: str, module: ModuleType) -> dict[int, Any]:
        """Gives the replacements, by the id of what they replace."""
        package = name.partition(".")[0]
        if package not in _WRITERS:
            return {}
        replaced = {}
        writers, readers, others = (
            re.compile(table.get(package, "(?!)")) for table in (_WRITERS, _READERS, _UNROUTABLE)
        )
        for owner, member, title in _members(module, set()):
            if others.search(title) and not self._files.allows_programs:
                make = functools.partial(self._refused, title)
            elif writers.search(title) or readers.search(title):
                make = functools.partial(self._routed, not readers.search(title))
            else:
                continue
            function = getattr(owner, member)
            if callable(function) and not hasattr(function, "__wrapped__"):
                replaced[id(function)] = guarded = make(function)
                is_static = isinstance(vars(owner)[member], staticmethod)
                _set(owner, member, staticmethod(guarded) if is_static else guarded)
        return replaced

    def _refused(self, title: str, function: Any) -> Callable[..., Any]:
        return functools.wraps(function)(lambda *_, **__: self._files.refuse(f"start {title} here"))

    def _routed(self, writing: bool, function: Any) -> Callable[..., Any]:
        """Any text may be the path. One that does not lead to a real file stays as it is."""

        def routed(value: Any) -> Any:
            if not isinstance(value, (str, os.PathLike)) or "\0" in str(value):
                return value
            place = self._files.route(os.fsdecode(value), writing)
            return value if os.path.realpath(place) == os.path.realpath(value) else place

        @functools.wraps(function, updated=())
        def guarded(*args: Any, **kwargs: Any) -> Any:
            return function(*map(routed, args), **{key: routed(value) for key, value in kwargs.items()})

        if isinstance(function, type):  # Keep its members, such as `VideoWriter.fourcc`.
            for name in dir(function):
                if not name.startswith("_"):
                    setattr(guarded, name, getattr(function, name))
        return guarded
