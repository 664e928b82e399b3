"""Division in files that were written for Python 2."""

import numbers
from typing import Any

import numpy as np


def is_whole(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray)
    return value.dtype.kind in "biu" if is_array else isinstance(value, numbers.Integral)


def classic_divide(x: Any, y: Any) -> Any:
    """`x / y` as in Python 2, which rounded down when both were integers."""
    return x // y if is_whole(x) and is_whole(y) else x / y


def classic_divide_in_place(x: Any, y: Any) -> Any:
    """`x /= y` as in Python 2. An array is changed where it is, and keeps its type."""
    if is_whole(x) and is_whole(y):
        x //= y
    else:
        x /= y
    return x
