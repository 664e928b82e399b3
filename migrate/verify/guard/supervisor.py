"""Run as a script: `supervisor.py LIFELINE COMMAND...` ends as the command does, after all that it started.

LIFELINE is a pipe that closes however the verifier ends, and the command is then killed.
"""

import ctypes
import os
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def _kill_descendants() -> None:
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        with suppress(ChildProcessError):
            os.wait()


def main(lifeline: int, command: list[str]) -> None:
    if sys.platform == "linux":
        # A process that detaches itself then becomes our child, and not init's.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    process = subprocess.Popen(command, start_new_session=True)

    def kill_when_released() -> None:
        os.read(lifeline, 1)
        process.kill()

    threading.Thread(target=kill_when_released, daemon=True).start()
    signal.signal(signal.SIGUSR1, lambda number, _: os.kill(process.pid, number))
    for request in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(request, lambda *_: process.kill())
    status = process.wait()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    _kill_descendants()
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
