"""Choosing the strongest guard that this kernel offers."""

import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from ...errors import MigrateError
from ..sides import Side
from .sandbox import MODES, Isolation, Sandbox


def _obstacle(isolation: Isolation, side: Side, folder: Path) -> str | None:
    """Only an attempt shows what a container's or a distribution's rules allow."""
    if sys.platform != "linux":
        return "it needs Linux"
    if isolation.mode == "landlock" and side.root.is_relative_to("/dev/shm"):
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
        isolation = Isolation(mode)
        attempts = (_obstacle(isolation, side, scratch / f"{mode}-{n}") for n, side in enumerate(sides))
        if not (obstacle := next(filter(None, attempts), None)):
            return isolation
        if wanted == mode:
            raise MigrateError(f"--isolation {mode} cannot be used here: {obstacle}")
    return Isolation("python", allow_programs)
