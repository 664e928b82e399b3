"""Regenerate transforms/signatures/*.json from the real 1.8.5 and 2.6.2."""

import subprocess
import tempfile
from pathlib import Path

from paddle_migrate.verify.runtimes import new_python, old_python

HERE = Path(__file__).resolve().parent


def snapshot(python: Path) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:  # Importing all of 1.8.5 leaves a log file behind.
        return subprocess.check_output([python, "-W", "ignore", HERE / "snapshot_api.py"], cwd=scratch)


if __name__ == "__main__":
    for version, python in (("1.8.5", old_python()), ("2.6.2", new_python())):
        (HERE.parent / "transforms" / "signatures" / f"paddle-{version}.json").write_bytes(snapshot(python))
