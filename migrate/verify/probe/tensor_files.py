"""Reads the files of Paddle's `save` and `save_combine` operators, which no version has changed."""

from __future__ import annotations

import os
import struct
from typing import BinaryIO, Iterator

import numpy as np

from .values import Array

_DTYPES = dict(enumerate(("bool", "int16", "int32", "int64", "float16", "float32", "float64")))
_DTYPES.update({20: "uint8", 21: "int8"})
_MOST_LOD_LEVELS, _LONGEST_DESCRIPTION = 8, 256


def _varints(data: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield value
            value = shift = 0


def _read_tensor(stream: BinaryIO) -> Array:
    version, levels = struct.unpack("<IQ", stream.read(12))
    if version or levels > _MOST_LOD_LEVELS:
        raise ValueError("not a tensor")
    for _ in range(levels):
        stream.seek(struct.unpack("<Q", stream.read(8))[0], os.SEEK_CUR)
    version, size = struct.unpack("<II", stream.read(8))
    if version or size > _LONGEST_DESCRIPTION:
        raise ValueError("not a tensor")
    # A protobuf message: the type and then each extent, every one after the number of its field.
    dtype, *shape = list(_varints(stream.read(size)))[1::2]
    return np.fromfile(stream, _DTYPES[dtype], int(np.prod(shape))).reshape(shape)


def read_tensors(path: str | os.PathLike[str]) -> list[Array]:
    """Empty for a file of any other kind."""
    tensors = []
    try:
        with open(path, "rb") as stream:
            while stream.peek(1):
                tensors.append(_read_tensor(stream))
    except (OSError, ValueError, KeyError, OverflowError, MemoryError, struct.error):
        return []
    return tensors
