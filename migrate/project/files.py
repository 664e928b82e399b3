"""Writing a file so that it is, at every moment, wholly old or wholly new."""

import os
import shutil
import uuid
from pathlib import Path

_DRAFT = ".paddle-migrate-{}.tmp"


def write_atomically(path: Path, content: bytes) -> None:
    """Replace or create `path`, keeping the mode of a file that is already there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(_DRAFT.format(uuid.uuid4().hex))
    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_if_present(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def remove_drafts(folder: Path) -> None:
    """Clear away what a killed `write_atomically` left."""
    for draft in folder.glob(_DRAFT.format("*")):
        draft.unlink()
