"""What Python 2 did, and what `paddle.compat` did to make Python 2 and 3 agree."""

from __future__ import annotations

import math
import pickle
from typing import Any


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


def load_pickle(file: Any) -> Any:
    """`pickle.load` for what Python 2 may have written: text in UTF-8, or arrays, which need Latin-1."""
    start = file.tell()
    try:
        return pickle.load(file, encoding="utf-8")
    except UnicodeError:
        file.seek(start)
        return pickle.load(file, encoding="latin1")
