"""The inputs of the FILE:NAME form: shapes to fill with seeded numbers, or an .npz of real data."""

import os
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import MigrateError
from .probe.values import Array

_SPEC = re.compile(r"\[?(\d+(?:\s*[x,]\s*\d+)*)\]?(?::(float32|float64|int32|int64|bool))?(?::([1-9]\d*))?")


def _from_archive(path: str) -> list[Array]:
    try:
        with Path(path).open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
            arrays = [archive[name] for name in archive.files]
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise MigrateError(f"cannot read {path} as an .npz of arrays: {error}") from error
    if not arrays or not all(isinstance(a, np.ndarray) and a.dtype.kind in "biuf" for a in arrays):
        raise MigrateError(f"{path} must hold one numeric array for each input")
    return arrays


def _from_shape(spec: str, generator: np.random.Generator) -> Array:
    match = _SPEC.fullmatch(spec)
    if not match or (match[3] and not (match[2] or "").startswith("int")):
        raise MigrateError(
            f"cannot read the input {spec!r}. Write SHAPE[:DTYPE], as in 2x3x32x32 or 2x16:float64; "
            "SHAPE:int64:N for integers below N; or the path of an .npz file"
        )
    shape, dtype = [int(extent) for extent in re.findall(r"\d+", match[1])], match[2] or "float32"
    try:
        if dtype.startswith("float"):
            return generator.standard_normal(shape).astype(dtype)
        return generator.integers(int(match[3] or 2), size=shape).astype(dtype)
    except (MemoryError, ValueError) as error:
        raise MigrateError(f"the input {spec!r} is too large") from error


def load_inputs(specs: Sequence[str | os.PathLike[str]]) -> list[Array]:
    generator, arrays = np.random.default_rng(0), []
    for spec in (os.fspath(spec) for spec in specs):
        arrays += _from_archive(spec) if spec.endswith(".npz") else [_from_shape(spec, generator)]
    return arrays
