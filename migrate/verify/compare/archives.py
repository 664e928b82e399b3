"""Reads the members of the archives and compressed files that a run wrote."""

import bz2
import gzip
import lzma
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from .contents import Contents, read

_PACKED: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}


def _members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            yield from ((name, archive.open(name)) for name in archive.namelist() if not name.endswith("/"))
    elif {".tar", ".tgz"} & set(path.suffixes) and tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            for member in tar:
                if member.isfile() and (stream := tar.extractfile(member)):
                    yield member.name.removeprefix("./"), stream
                elif not member.isdir():
                    yield member.name.removeprefix("./"), BytesIO(os.fsencode(member.linkname))
    elif path.suffix in _PACKED:
        yield path.stem, _PACKED[path.suffix].open(path)


def read_members(path: Path, depth: int = 2) -> dict[str, Contents]:
    """The files in an archive, whose own bytes hold their times. Empty for any other file."""
    members: dict[str, Contents] = {}
    try:
        for name, source in _members(path):
            with source, tempfile.TemporaryDirectory() as folder:
                copy = Path(folder, Path(name).name)
                with copy.open("wb") as target:
                    shutil.copyfileobj(source, target)
                inner = read_members(copy, depth - 1) if depth else {}
                members |= {f"{name}/{key}": found for key, found in inner.items()} or {name: read(copy)}
    except (
        zipfile.BadZipFile,
        tarfile.TarError,
        lzma.LZMAError,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
    ):
        return {}
    return members
