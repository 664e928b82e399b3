"""Regenerate transforms/signatures/*.json from the real 1.8.5 and 2.6.2. `--check` only compares them."""

import subprocess
import sys
import tempfile
from pathlib import Path

from paddle_migrate.verify.runtimes.build import new_python, old_python

HERE = Path(__file__).resolve().parent


def snapshot(python: Path) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:  # Importing all of 1.8.5 leaves a log file behind.
        return subprocess.check_output([python, "-W", "ignore", HERE / "snapshot_api.py"], cwd=scratch)


if __name__ == "__main__":
    for version, python in (("1.8.5", old_python()), ("2.6.2", new_python())):
        file, real = HERE.parent / "transforms" / "signatures" / f"paddle-{version}.json", snapshot(python)
        if "--check" not in sys.argv:
            file.write_bytes(real)
        elif file.read_bytes() != real:
            sys.exit(f"{file.name} differs from the real Paddle {version}. Run this script without --check.")
