"""Ports to verify: copies of the pairs kept here and in the mutation benchmark, edited as a test needs."""

import shutil
import subprocess
import sys
from pathlib import Path

from paddle_migrate import verify

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs"
MUTATION = HERE.parents[1] / "benchmarks" / "mutation"
COMMAND = [sys.executable, "-m", "paddle_migrate"]


def run_command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


class Port:
    def __init__(self, name, folder):
        (source,) = [path for path in (HERE / "pairs" / name, MUTATION / "pairs" / name) if path.is_dir()]
        self.folder = Path(shutil.copytree(source, folder / name))
        self.old, self.new = self.folder / "old/main.py", self.folder / "new/main.py"

    def edit(self, before, after, sides=("new",)):
        for script in (getattr(self, side) for side in sides):
            source = script.read_text()
            assert source.count(before) == 1, f"{before!r} in {script}"
            script.write_text(source.replace(before, after))
        return self

    def edit_both(self, before, after):
        return self.edit(before, after, ("old", "new"))

    def verify(self, **options):
        return verify(self.old, self.new, **{"device": "cpu", **options})
