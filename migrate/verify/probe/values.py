"""A tensor of any size, reduced to at most 8 kB from which L2 distances can still be measured."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

Array = Any  # NumPy 1.19 has no generic array type.

# A prime, so that a column of a matrix does not land in one bucket.
BUCKETS = 1021
_CHUNK = BUCKETS * 256


@dataclass(frozen=True)
class Values:
    """`data` is the elements as float64, or their count sketch if there are more than BUCKETS.

    The sketch is linear and keeps L2 norms to within a few percent. Unlike a sample, it
    sees a change in any one element. NaN and infinity count as 0, and `irregular` hashes their places.
    """

    shape: tuple[int, ...]
    dtype: str
    data: bytes
    lod: tuple[tuple[int, ...], ...] = ()
    irregular: int = 0
    has_nan: bool = False
    total: float = 0.0

    @property
    def size(self) -> int:
        size = 1
        for extent in self.shape:
            size *= extent
        return size

    @property
    def vector(self) -> Array:
        return np.frombuffer(self.data)

    @cached_property
    def norm(self) -> float:
        vector = self.vector
        return float(vector.dot(vector) ** 0.5)

    @property
    def rms(self) -> float:
        return float(self.norm / max(self.size, 1) ** 0.5)


@lru_cache(maxsize=None)
def _signs() -> Array:
    return np.random.RandomState(0).randint(0, 2, _CHUNK).astype("int8") * np.int8(2) - np.int8(1)


def _sketch(flat: Array) -> Array:
    total = np.zeros(BUCKETS)
    for number, start in enumerate(range(0, flat.size, _CHUNK)):
        chunk = flat[start : start + _CHUNK]
        signed = chunk * _signs()[: chunk.size]
        whole = signed.size - signed.size % BUCKETS
        folded = signed[:whole].reshape(-1, BUCKETS).sum(axis=0, dtype="float64")
        folded[: signed.size - whole] += signed[whole:]
        total += np.roll(folded, number)
    return total


def summarize(array: Array, lod: Any = ()) -> Values:
    flat = array.ravel()
    if flat.dtype.kind == "c":
        flat = flat.view(flat.real.dtype)
    irregular, has_nan = 0, False
    if flat.dtype.kind == "f" and not np.isfinite(flat).all():
        kinds = np.isnan(flat) + 2 * np.isposinf(flat) + 3 * np.isneginf(flat)
        irregular, has_nan = zlib.crc32(kinds.astype("int8").tobytes()) + 1, bool((kinds == 1).any())
        flat = np.where(kinds, 0, flat)
    vector = _sketch(flat) if flat.size > BUCKETS else flat.astype("float64")
    levels = tuple(tuple(level) for level in lod)
    total = float(flat.sum(dtype="float64"))
    return Values(tuple(array.shape), array.dtype.name, vector.tobytes(), levels, irregular, has_nan, total)


def fingerprint(array: Array) -> tuple[Any, ...]:
    return array.shape, array.dtype.char, zlib.crc32(np.ascontiguousarray(array).ravel().view("uint8").data)


def sample(array: Array, count: int) -> Array:
    """Evenly spaced elements."""
    flat = array.ravel()
    return flat[np.linspace(0, flat.size - 1, min(count, flat.size)).astype("int64")].astype("float64")


def squeezed(shape: Any) -> tuple[int, ...]:
    return tuple(extent for extent in shape if extent != 1)
