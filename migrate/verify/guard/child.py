"""One side's process: started early, given its job, and never left behind."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from types import TracebackType

from rich.console import Console
from rich.text import Text

from ..probe import record
from ..probe.record import Job, Recording
from ..runtimes.devices import Runtime
from .sandbox import Sandbox

_LAUNCHER = Path(__file__).parents[1] / "probe" / "launch.py"
_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_LEAST_STARTUP_SECONDS = 120
STARTUP = "start-up, before the script's first line"


@dataclass(frozen=True)
class Run:
    """`status` is None after a timeout. `stacks` is what Python printed as the process hung or died."""

    sandbox: Sandbox
    recording: Recording | None
    status: int | None
    phase: str
    stacks: str
    log: str


def _text(path: Path) -> str:
    if not path.exists():
        return ""
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - 100_000))
        return stream.read().decode(errors="replace")


def _environment(runtime: Runtime, sandbox: Sandbox, hash_seed: int) -> dict[str, str]:
    def in_copy(entry: str) -> str:
        path = Path(entry).resolve()
        return str(sandbox.inside(path) if path.is_relative_to(sandbox.side.root) else path)

    paths = [in_copy(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    paths += [str(runtime.added_packages)] if runtime.added_packages else []
    return {
        **runtime.environment(),
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTHONHASHSEED": str(hash_seed),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
        "MPLBACKEND": "Agg",
        # One thread and one device: sums are then added up in the same order on every run.
        "OMP_NUM_THREADS": "1",
        "CPU_NUM": "1",
        "FLAGS_new_executor_serial_run": "1",
        "FLAGS_new_executor_sequential_run": "1",
    }


class Child:
    def __init__(self, runtime: Runtime, sandbox: Sandbox, working_folder: Path, hash_seed: int) -> None:
        self.sandbox, self._side = sandbox, runtime.side
        launch = [str(runtime.python), str(_LAUNCHER), str(sandbox.folder)]
        confined = sandbox.confined(launch, working_folder, _environment(runtime, sandbox, hash_seed))
        watched, held = os.pipe()
        self._lifeline = os.fdopen(held, "wb")
        with os.fdopen(watched, "rb"), (sandbox.folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, _SUPERVISOR, str(watched), *confined],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[watched],
                start_new_session=True,
            )

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._end()

    def _end(self) -> None:
        self._lifeline.close()
        self._process.wait()
        self._send(b"")

    def _send(self, job: bytes) -> None:
        if self._process.stdin and not self._process.stdin.closed:
            with suppress(BrokenPipeError), self._process.stdin as stream:
                stream.write(job)

    def _phase(self) -> str:
        return _text(self.sandbox.folder / "phase") or STARTUP

    def _wait(self, timeout: float) -> int | None:
        """A terminal shows the side and its phase meanwhile. The time starts with the script."""
        deadline, has_begun = time.monotonic() + max(timeout, _LEAST_STARTUP_SECONDS), False
        with Console(stderr=True).status("") as line:
            while (left := deadline - time.monotonic()) > 0:
                phase = self._phase()
                if phase != STARTUP and not has_begun:
                    deadline, has_begun = time.monotonic() + timeout, True
                line.update(Text(f"The {self._side} side: {phase}"))
                with suppress(subprocess.TimeoutExpired):
                    return self._process.wait(min(left, 0.2))
        return None

    def run(self, job: Job, timeout: float) -> Run:
        folder = self.sandbox.folder
        self._send(json.dumps(asdict(job)).encode() + b"\n")
        status = self._wait(timeout)
        if status is None:
            self._process.send_signal(signal.SIGUSR1)
            time.sleep(0.3)
        self._end()
        recording = record.load(str(folder)) if (folder / "recording").exists() else None
        return Run(
            self.sandbox, recording, status, self._phase(), _text(folder / "stacks"), _text(folder / "log")
        )
