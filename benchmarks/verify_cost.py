"""What verifying costs: `python verify_cost.py time`, or `python verify_cost.py memory [SIDE]`."""

import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from paddle_migrate import plan
from paddle_migrate.verify.runtimes.build import new_python, old_python

ROOT = Path(__file__).resolve().parents[1]
VERIFY = [sys.executable, "-m", "paddle_migrate", "verify", "--device", "cpu"]
REPEATS, MOST_RATIO, MOST_GIGABYTES = 5, 2, 4


def seconds(command: list[str | Path], status: int = 0) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "OMP_NUM_THREADS": "1"})
    if done.returncode != status:
        sys.exit(done.stderr)
    return time.perf_counter() - start


def time_pairs(scratch: Path) -> bool:
    """Each test pair, against its two scripts cut to five steps and run one after the other."""
    pythons, ratios = {"old": old_python(), "new": new_python()}, []
    for pair in sorted((ROOT / "tests/verify/pairs").iterdir()):
        scripts = {side: pair / side / "main.py" for side in pythons}
        for side, script in scripts.items():
            (scratch / f"{side}.py").write_text(
                re.sub(r"in range\(\d+\):", "in range(5):", script.read_text())
            )
        bare, verified = [], []
        for _ in range(REPEATS):
            bare.append(sum(seconds([python, scratch / f"{side}.py"]) for side, python in pythons.items()))
            verified.append(seconds([*VERIFY, *scripts.values()], int(pair.name.startswith("differ"))))
        without, with_verifier = statistics.median(bare), statistics.median(verified)
        ratios.append(with_verifier / without)
        print(f"{pair.name:26} bare {without:.2f} s, verified {with_verifier:.2f} s: {ratios[-1]:.2f} times")
    return max(ratios) <= MOST_RATIO


def family_bytes(ancestor: int) -> int:
    listing = subprocess.check_output(["ps", "-e", "-o", "pid=,ppid=,rss="], text=True)
    processes = [tuple(map(int, line.split())) for line in listing.splitlines()]
    family = {ancestor}
    while children := {pid for pid, parent, _ in processes if parent in family} - family:
        family |= children
    return 1024 * sum(resident for pid, _, resident in processes if pid in family)


def measure_unet(scratch: Path, side: str) -> bool:
    """The resident memory of the command and all its children together, sampled ten times a second."""
    sample = ROOT / "samples/unet"
    plan(sample).write_copy(scratch / "unet")
    scripts = [sample / "train.py", scratch / "unet/train.py"]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(
        [*VERIFY, *scripts, "--timeout", "3600", "--", "--width", "64", "--size", side]
    ) as command:
        while command.poll() is None:
            peak = max(peak, family_bytes(command.pid))
            time.sleep(0.1)
    largest = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    elapsed = time.perf_counter() - start
    print(f"peak {peak / 1e9:.2f} GB, largest process {largest / 1e9:.2f} GB, {elapsed:.0f} s")
    return command.returncode == 0 and max(peak, largest) < MOST_GIGABYTES * 1e9


def main(what: str = "", side: str = "128") -> int:
    if what not in ("time", "memory"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        return int(not (time_pairs(Path(scratch)) if what == "time" else measure_unet(Path(scratch), side)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
