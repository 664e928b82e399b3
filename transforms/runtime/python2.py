"""What Python 2 did."""

import numbers
from typing import Any

import numpy as np


def classic_divide(x: Any, y: Any) -> Any:
    """`x / y` as in Python 2, which rounded down when both were integers."""

    def is_whole(value: Any) -> bool:
        return isinstance(value, numbers.Integral) or (
            isinstance(value, np.ndarray) and value.dtype.kind in "biu"
        )

    return x // y if is_whole(x) and is_whole(y) else x / y
