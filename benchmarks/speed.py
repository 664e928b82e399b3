"""CPU time and memory of a rewrite, beside Paddle's own upgrade tool, and how both grow with the input.

    python benchmarks/speed.py [FOLDER]

Without FOLDER it measures on the sources of eight published fluid-era packages, which it downloads.
Nothing of theirs is run, and all is done in a temporary folder.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

PACKAGES = """
    paddlex==1.3.11 paddlehub==1.8.3 paddleslim==1.1.1 paddle-rec==1.8.5.1
    pgl==1.2.1 paddlepalm==2.0.2 parl==1.3.3 paddleocr==1.1.1
"""
PEER = "paddle-upgrade-tool==0.0.27"
OURS = [sys.executable, "-m", "paddle_migrate"]
SAMPLE = Path(__file__).parent.parent / "samples" / "unet"


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: int


def measured(*command: str | Path, repeats: int = 1) -> Cost:
    """The cheapest of some runs. Time counts all child processes, and memory the largest."""
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            raise SystemExit(f"failed: {command}")
        costs.append(
            Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss // 1024)
        )
    return min(costs)


def as_repository(tree: Path, copy: Path) -> Path:
    """Outside Git, a rewrite would also search the other copies beside it for importers."""
    subprocess.run(["git", "init", "-q", shutil.copytree(tree, copy)], check=True)
    return copy


def downloaded(scratch: Path) -> Path:
    wheels = "--only-binary :all: --python-version 3.7 --platform manylinux1_x86_64"
    download = [sys.executable, "-m", "pip", "download", "-qq", "--no-deps", *wheels.split(), "-d", scratch]
    subprocess.run([*download, *PACKAGES.split()], check=True)
    for file in scratch.glob("*.whl"):
        with zipfile.ZipFile(file) as wheel:
            sources = [name for name in wheel.namelist() if name.endswith(".py")]
            wheel.extractall(scratch / "packages" / file.name.partition("-")[0], sources)
    return scratch / "packages"


def peer_cost(tree: Path, scratch: Path) -> Cost:
    python = scratch / "peer/bin/python"
    subprocess.run([sys.executable, "-m", "venv", scratch / "peer"], check=True)
    subprocess.run([python, "-m", "pip", "install", "-qq", PEER, "setuptools"], check=True)
    copy = shutil.copytree(tree, scratch / "for-peer")
    for file in copy.rglob("*.py"):  # It gives up on a whole tree for one CRLF file.
        file.write_bytes(file.read_bytes().replace(b"\r\n", b"\n"))
    flags = "--write --no-confirm --no-log-file -p 1".split()
    return measured(python, "-m", "paddle_upgrade_tool", "-i", copy, "-b", scratch / "backup", *flags)


def on_a_tree(tree: Path, scratch: Path) -> None:
    files = list(tree.rglob("*.py"))
    print(f"{len(files)} files, {sum(file.read_bytes().count(10) for file in files)} lines")
    costs = {"paddle-upgrade-tool": peer_cost(tree, scratch)}
    for jobs in ("1", str(os.cpu_count())):
        costs[f"paddle-migrate -j {jobs}"] = measured(
            *OURS, as_repository(tree, scratch / f"ours-{len(costs)}"), "-j", jobs
        )
    for name, cost in costs.items():
        ratio = costs["paddle-upgrade-tool"].cpu / cost.cpu
        print(
            f"{name:22} {cost.cpu:6.1f} s CPU ({ratio:4.1f}x) {cost.wall:6.1f} s wall {cost.megabytes:5} MB"
        )


def growth(scratch: Path) -> None:
    imports, _, body = (SAMPLE / "model.py").read_text().partition("\n\n\n")

    def many_files(count: int) -> Path:
        for index in range(count):
            shutil.copytree(SAMPLE, scratch / f"files-{count}" / str(index))
        return scratch / f"files-{count}"

    def long_file(count: int) -> Path:
        file = scratch / f"long-{count}" / "model.py"
        file.parent.mkdir()
        renamed = (body.replace("double_conv", f"conv{i}").replace("up(", f"up{i}(") for i in range(count))
        file.write_text("\n\n".join([imports, *renamed]))
        return file

    for name, make in (("the files", many_files), ("one file's length", long_file)):
        small, large = (
            measured(*OURS, "--dry-run", "-j", "1", make(count), repeats=2).cpu for count in (50, 500)
        )
        print(f"ten times {name}: {small:.1f} s to {large:.1f} s CPU, {large / small:.1f}x")


def start_up(scratch: Path) -> None:
    alone = as_repository(SAMPLE, scratch / "alone")
    ours = measured(*OURS, "--dry-run", alone / "model.py", repeats=5).cpu
    bare = measured(sys.executable, "-c", "import libcst", repeats=5).cpu
    print(f"one small file: {ours:.2f} s CPU, {ours / bare:.1f}x a bare import of libcst")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        start_up(Path(folder))
        growth(Path(folder))
        on_a_tree(Path(sys.argv[1]) if sys.argv[1:] else downloaded(Path(folder)), Path(folder))
