"""Folders in the user's cache that are built once, and again when they are found damaged."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from ...errors import MigrateError

# Written last, so a build that was cut short has none. It holds the size of each file.
_INVENTORY = "inventory.json"


def cache_folder() -> Path:
    return user_cache_path("paddle-migrate").absolute() / "runtimes"


def folder_for(name: str, contents: object) -> Path:
    return cache_folder() / f"{name}-{hashlib.sha256(repr(contents).encode()).hexdigest()[:8]}"


def _inventory(folder: Path) -> dict[str, int]:
    files = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    kept = (file for file in files if not file.endswith(".pyc") and os.path.exists(file))
    # A link counts while it leads somewhere: the Python behind it may be updated.
    return {
        os.path.relpath(file, folder): -1 if os.path.islink(file) else os.path.getsize(file) for file in kept
    }


def is_intact(folder: Path) -> bool:
    try:
        sizes = json.loads((folder / _INVENTORY).read_bytes())
        return all(size in (os.path.getsize(f"{folder}/{name}"), -1) for name, size in sizes.items())
    except (OSError, ValueError):
        return False


def ensure(folder: Path, fill: Callable[[bool], None]) -> None:
    """`fill` is told whether it replaces a damaged folder."""
    if is_intact(folder):
        return
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            if not is_intact(folder):
                is_repair = (folder / _INVENTORY).exists()
                shutil.rmtree(folder, ignore_errors=True)
                fill(is_repair)
                (folder / _INVENTORY).write_text(json.dumps(_inventory(folder)))
    except OSError as error:
        raise MigrateError(f"could not build {folder}: {error}") from error
