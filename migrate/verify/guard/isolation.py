"""Choosing the strongest guard that this kernel offers."""

import os
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from ...errors import MigrateError
from ..sides import Side
from .sandbox import MODES, Isolation, Sandbox

# Landlock must leave it open, since locks and loader workers need it.
_SHARED_MEMORY = Path("/dev/shm")
_NOBODYS_DATA = ("sem.", "psm_", "pym-", "paddle_", "torch_", "nccl-", "cuda.", "pulse-", "__KMP_", "lttng-")


def _is_data_in_shared_memory() -> bool:
    """People keep data sets there, for speed."""
    entries = (entry for entry in _SHARED_MEMORY.glob("*") if not entry.name.startswith(_NOBODYS_DATA))
    return any(os.access(entry, os.W_OK) and (entry.is_file() or any(entry.glob("*"))) for entry in entries)


def _obstacle(isolation: Isolation, side: Side, folder: Path) -> str | None:
    """Only an attempt shows what a container's or a distribution's rules allow."""
    if sys.platform != "linux":
        return "it needs Linux"
    if isolation.mode == "landlock" and side.root.is_relative_to(_SHARED_MEMORY):
        return "it has to leave /dev/shm writable"
    sandbox = Sandbox(side, folder, isolation)
    try:
        if isolation.mode == "overlay":
            sandbox.fill()
        command = sandbox.confined([], side.root, {})
    except OSError as error:
        return str(error)
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return " ".join(done.stderr.split()) or f"status {done.returncode}" if done.returncode else None


def choose_isolation(wanted: str, allow_programs: bool, sides: Collection[Side], scratch: Path) -> Isolation:
    """One for all sides, so that their scripts meet the same limits."""
    for mode in MODES[:-1]:
        if wanted not in ("auto", mode):
            continue
        isolation = Isolation(mode, allow_programs or mode == "overlay" or not _is_data_in_shared_memory())
        attempts = (_obstacle(isolation, side, scratch / f"{mode}-{n}") for n, side in enumerate(sides))
        if not (obstacle := next(filter(None, attempts), None)):
            return isolation
        if wanted == mode:
            raise MigrateError(f"--isolation {mode} cannot be used here: {obstacle}")
    return Isolation("python", allow_programs)
