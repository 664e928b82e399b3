"""Reads what a run wrote: tensors, text or other bytes. Nothing in a file is run."""

import hashlib
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..probe.tensor_files import read_tensors
from ..probe.values import Values, summarize

_LONGEST_TEXT = 20 << 20
_NUMPY = {"_reconstruct", "_frombuffer", "scalar", "ndarray", "dtype"}


@dataclass(frozen=True)
class Contents:
    """`is_raw` marks a file of Paddle's `save` operators, whose tensors have no names."""

    digest: str
    tensors: dict[str, Values] = field(default_factory=dict)
    is_raw: bool = False
    text: str | None = None


class _Opaque(dict[Any, Any]):
    """Stands in for any class or function that a pickle names, and keeps what it is given."""

    def __init__(self, *args: Any) -> None:
        self["args"] = args

    def __setstate__(self, state: Any) -> None:
        self["state"] = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in _NUMPY:
            return super().find_class(module.replace("numpy.core", "numpy._core"), name)
        known = {("collections", "OrderedDict"): OrderedDict, ("_codecs", "encode"): str.encode}
        return known.get((module, name), _Opaque)


def _arrays_in(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if (
        isinstance(value, list | tuple)
        and value
        and all(isinstance(v, int | float | np.number) for v in value)
    ):
        value = np.array(value)
    if isinstance(value, np.ndarray | np.number | int | float) and np.asarray(value).dtype.kind in "biufc":
        yield name, np.asarray(value)
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _arrays_in(item, f"{name}.{key}" if name else str(key))


def _named_arrays(path: Path, start: bytes) -> Iterator[tuple[str, Any]]:
    if start.startswith(b"\x93NUMPY"):
        yield from _arrays_in(np.load(path), path.stem)
    elif start.startswith(b"PK"):
        with np.load(path) as archive:
            yield from _arrays_in(dict(archive), "")
    elif start.startswith(b"\x80"):
        with path.open("rb") as stream:
            yield from _arrays_in(_Unpickler(stream).load(), "")


def _text(path: Path) -> str | None:
    try:
        text = path.read_text(encoding="utf-8") if path.stat().st_size <= _LONGEST_TEXT else "\0"
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text


def read(path: Path) -> Contents:
    with path.open("rb") as stream:
        start = stream.peek(6)
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    if raw := read_tensors(path):
        names = [path.name] if len(raw) == 1 else [f"tensor {number + 1}" for number in range(len(raw))]
        return Contents(digest, dict(zip(names, map(summarize, raw), strict=True)), is_raw=True)
    try:
        tensors = {name: summarize(array) for name, array in _named_arrays(path, start)}
    except (
        pickle.UnpicklingError,
        zipfile.BadZipFile,
        AttributeError,
        EOFError,
        RecursionError,
        TypeError,
        ValueError,
    ):
        tensors = {}
    return Contents(digest, tensors, text=_text(path))
