"""Fetched results in the shapes that they had until Paddle 2.4."""

from __future__ import annotations

from typing import Any

import numpy as np


def with_one_dimension(results: list[Any]) -> list[Any]:
    """What Executor.run fetched, with shape [1] for each array that now has shape []."""
    return [np.atleast_1d(result) if isinstance(result, np.ndarray) else result for result in results]
