"""What Python 2 did, and what `paddle.compat` did to make Python 2 and 3 agree."""

from __future__ import annotations

import io
import math
import pickle
from typing import Any, ClassVar

import numpy as np


def recode(value: Any, convert: Any, inplace: bool) -> Any:
    """Converts a string, or each one in a list, set or dict."""
    if isinstance(value, dict):
        result: Any = {convert(key): convert(item) for key, item in value.items()}
    elif isinstance(value, (list, set)):
        result = type(value)(map(convert, value))
    else:
        return convert(value)
    if not inplace:
        return result
    if not isinstance(value, dict):  # A dict keeps its old keys too, as it did in 1.x.
        value.clear()
    (value.extend if isinstance(value, list) else value.update)(result)
    return value


def to_text(obj: Any, encoding: str = "utf-8", inplace: bool = False) -> Any:
    return recode(obj, lambda item: item.decode(encoding) if isinstance(item, bytes) else item, inplace)


def to_bytes(obj: Any, encoding: str = "utf-8", inplace: bool = False) -> Any:
    return recode(obj, lambda item: item.encode(encoding) if isinstance(item, str) else item, inplace)


def as_text(stream: Any) -> Any:
    """A stream of bytes as one of text, with its line ends kept. An archive gives None for a folder."""
    return stream and io.TextIOWrapper(stream, "utf-8", "surrogateescape", newline="\n")


def from_pipe(file: Any, dtype: Any = float, count: int = -1) -> Any:
    """`np.fromfile`, which in Python 3 needs a file that has positions."""
    size = np.dtype(dtype).itemsize
    data = file.read(count * size if count >= 0 else -1)
    return np.frombuffer(data, dtype, len(data) // size).copy()


def round_half_away(x: float, d: int = 0) -> float:
    """Rounds halves away from zero, as Python 2 did."""
    return math.copysign(math.floor(abs(x) * 10**d + 0.5) / 10**d, x)


def decoded(text: Any, encoding: str = "utf-8", errors: str = "strict") -> Any:
    """`text.decode(...)` as in Python 2, where what a file gave was still to be decoded."""
    if isinstance(text, str) and errors != "strict":
        text = text.encode()
    return text.decode(encoding, errors) if isinstance(text, bytes) else text


def cmp(x: Any, y: Any) -> int:
    """Python 2's comparison: -1, 0 or 1."""
    return int(x > y) - int(x < y)


def classic_hash(value: Any) -> int:
    """`hash` as in Python 2 on 64 bits, where a string's was the same in every run."""
    data = value.encode() if isinstance(value, str) else value
    if not isinstance(data, bytes) or not data:
        return hash(value)
    state = data[0] << 7
    for byte in data:
        state = (1000003 * state ^ byte) % 2**64
    signed = ((state ^ len(data)) + 2**63) % 2**64 - 2**63
    return -2 if signed == -1 else signed


class Python2Unpickler(pickle._Unpickler):
    """A `str` of Python 2 becomes text if it is UTF-8, and else bytes. NumPy gets its data as bytes."""

    stack: list[Any]

    def _decode_string(self, data: bytes) -> Any:
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        is_scalar = module.startswith("numpy") and name == "scalar"
        return (lambda dtype, data: found(dtype, to_bytes(data))) if is_scalar else found

    def build(self) -> None:
        target, state = self.stack[-2:]
        if type(target) is np.ndarray and isinstance(state[-1], str):
            self.stack[-1] = (*state[:-1], state[-1].encode())
        super().load_build()  # type: ignore[misc]

    dispatch: ClassVar[Any] = {**pickle._Unpickler.dispatch, pickle.BUILD[0]: build}


def load_pickle(source: Any) -> Any:
    """`pickle.load` or `loads` for what Python 2 may have written."""
    file = source if hasattr(source, "read") else io.BytesIO(to_bytes(source))
    if file.seekable():
        start = file.tell()
        try:
            return pickle.load(file)  # Much quicker, and right as long as all is ASCII.
        except UnicodeDecodeError:
            file.seek(start)
    return Python2Unpickler(file).load()
