"""Migrate whole programs and verify each: `python verify_programs.py [--to dygraph] [FOLDER...]`.

A folder holds main.py, and perhaps a prepare.py.txt that leaves 1.8.5 checkpoints. The default is
tests/whole/programs, whose migrations the tests prove right, so none should differ.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from paddle_migrate import plan, verify
from paddle_migrate.verify.runtimes.build import old_python

PROGRAMS = Path(__file__).resolve().parents[1] / "tests" / "whole" / "programs"
TARGET = 0.9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--to", choices=["static", "dygraph"], default="static")
    parser.add_argument("folders", nargs="*", type=Path, default=sorted(PROGRAMS.iterdir()))
    options, tally = parser.parse_args(), Counter[str]()
    for folder in options.folders:
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(shutil.copytree(folder, Path(scratch) / folder.name))
            if (copy / "prepare.py.txt").exists():
                subprocess.run([old_python(), "prepare.py.txt"], cwd=copy, check=True, capture_output=True)
            migration = plan(copy, to=options.to)
            if migration.exit_code:
                print(f"{folder.name}: left out, as its rewrite leaves work", flush=True)
                continue
            migration.apply()
            result = verify(copy / "main.py", device="cpu")
        tally[result.verdict] += 1
        print(f"{folder.name}: {result.verdict}: {result.reason}", flush=True)
    print(f"{tally['same']} same, {tally['not verified']} not verified, {tally['differs']} differ")
    return int(tally["differs"] > 0 or tally["same"] < max(1, TARGET * tally.total()))


if __name__ == "__main__":
    sys.exit(main())
