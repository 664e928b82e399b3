"""One side's process: started early, given its job, and never left behind."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from types import TracebackType

from ...errors import MigrateError
from ..probe import record
from ..probe.record import Job, Recording
from ..runtimes.devices import Runtime
from .sandbox import Sandbox

_LAUNCHER = Path(__file__).parents[1] / "probe" / "launch.py"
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
    return {
        **runtime.environment(),
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTHONHASHSEED": str(hash_seed),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
        "TMPDIR": str(sandbox.folder),
        "MPLBACKEND": "Agg",
        # One thread and one device: sums are then added up in the same order on every run.
        "OMP_NUM_THREADS": "1",
        "CPU_NUM": "1",
        "FLAGS_new_executor_serial_run": "1",
        "FLAGS_new_executor_sequential_run": "1",
    }


class Child:
    def __init__(self, runtime: Runtime, sandbox: Sandbox, working_folder: Path, hash_seed: int) -> None:
        self.sandbox = sandbox
        watched, self._lifeline = os.pipe()
        try:
            with (sandbox.folder / "log").open("wb") as log:
                self._process = subprocess.Popen(
                    [runtime.python, _LAUNCHER, sandbox.folder, str(watched)],
                    cwd=working_folder,
                    env=_environment(runtime, sandbox, hash_seed),
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    pass_fds=[watched],
                    start_new_session=True,
                )
        except OSError as error:
            os.close(self._lifeline)
            raise MigrateError(f"cannot run {runtime.python}: {error.strerror}") from error
        finally:
            os.close(watched)

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._kill()
        os.close(self._lifeline)

    def _kill(self) -> None:
        if self._process.stdin:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            with suppress(BrokenPipeError):
                self._process.stdin.close()
            self._process.stdin = None
            self._process.wait()

    def run(self, job: Job, timeout: float) -> Run:
        folder, status = self.sandbox.folder, None
        try:
            self._process.communicate(json.dumps(asdict(job)).encode() + b"\n", timeout)
            status = self._process.returncode
        except subprocess.TimeoutExpired:
            self._process.send_signal(signal.SIGUSR1)
            time.sleep(0.3)
        self._kill()
        recording = record.load(str(folder)) if (folder / "recording").exists() else None
        phase = _text(folder / "phase") or STARTUP
        return Run(self.sandbox, recording, status, phase, _text(folder / "stacks"), _text(folder / "log"))
