"""What verifying costs: `python verify_cost.py time`, `... long` or `... memory [SIDE]`."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from paddle_migrate import plan
from paddle_migrate.verify.runtimes.build import new_python, old_python

ROOT = Path(__file__).resolve().parents[1]
VERIFY = [sys.executable, "-m", "paddle_migrate", "verify", "--device", "cpu"]
PORTS = ROOT / "benchmarks/mutation/pairs"
REPEATS, MOST_RATIO, MOST_GIGABYTES, MOST_SECONDS = 3, 2, 4, 120


def cpu_seconds() -> float:
    return sum(os.times()[2:4])


def seconds(command: list[str | Path], folder: Path) -> tuple[float, float]:
    """On the clock, and of the CPU."""
    start, cpu = time.perf_counter(), cpu_seconds()
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, env=environment)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, cpu_seconds() - cpu


def time_pairs(scratch: Path) -> bool:
    """Each short pair, against its two scripts run whole, one after the other."""
    pythons, ratios = {"old": old_python(), "new": new_python()}, []
    for pair in [*sorted((ROOT / "tests/verify/pairs").glob("same_*")), PORTS / "phases", PORTS / "averages"]:
        scripts = {side: pair / side / "main.py" for side in pythons}
        bare, verified = [], []
        for _ in range(REPEATS):
            bare.append(
                np.sum([seconds([pythons[side], scripts[side]], scratch) for side in pythons], axis=0)
            )
            verified.append(seconds([*VERIFY, *scripts.values()], scratch))
        without = np.median(bare, axis=0)
        ratio, of_cpu = np.median(verified, axis=0) / without
        ratios.append(ratio)
        print(f"{pair.name:26} bare {without[0]:.1f} s, verified {ratio:.2f} times ({of_cpu:.2f} in CPU)")
    return max(ratios) <= MOST_RATIO


def resident_bytes(root: psutil.Process) -> int:
    total = 0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def measure(arguments: list[str | Path], most_seconds: float) -> bool:
    """The resident memory of the command and all its children together, sampled ten times a second."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([*VERIFY, *arguments]) as command:
        while command.poll() is None:
            peak = max(peak, resident_bytes(psutil.Process(command.pid)))
            time.sleep(0.1)
    largest = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    elapsed = time.perf_counter() - start
    print(f"peak {peak / 1e9:.2f} GB, largest process {largest / 1e9:.2f} GB, {elapsed:.0f} s")
    return command.returncode == 0 and max(peak, largest) < MOST_GIGABYTES * 1e9 and elapsed < most_seconds


def measure_unet(scratch: Path, side: str) -> bool:
    sample = ROOT / "samples/unet"
    plan(sample).write_copy(scratch / "unet")
    scripts = [sample / "train.py", scratch / "unet/train.py"]
    return measure([*scripts, "--timeout", "3600", "--", "--width", "64", "--size", side], 3600)


def main(what: str = "", side: str = "128") -> int:
    if what == "long":
        return int(
            not measure([PORTS / "marathon" / name / "main.py" for name in ("old", "new")], MOST_SECONDS)
        )
    if what not in ("time", "memory"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        return int(not (time_pairs(Path(scratch)) if what == "time" else measure_unet(Path(scratch), side)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
