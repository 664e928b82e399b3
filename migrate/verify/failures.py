"""Short reports of a side that failed."""

import re
import shlex
import signal

from uv import find_uv_bin

from ..explain.known_errors import cause_of
from ..explain.tracebacks import ERROR_LINE, summary
from .guard.child import Run
from .locations import Locator
from .probe.frames import users_only
from .probe.record import REFUSAL, Crash
from .result import Failure
from .runtimes.cache import cache_folder
from .runtimes.devices import Runtime

_DUMPED_FRAME = re.compile(r'File "([^"\n]+)", line (\d+) in ')
_UNGUARDED = (
    "On this machine, verify cannot stop that code from changing your files. "
    "If you trust it, pass --allow-programs."
)
_MISSING_MODULE = re.compile(r"No module named '(?!paddle\b)(\w+)")
_PACKAGES_BY_MODULE = {
    "Crypto": "pycryptodome",
    "PIL": "pillow",
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


def missing_module(failure: Failure) -> str | None:
    match = _MISSING_MODULE.search(failure.message)
    return match[1] if match else None


def how_to_add(module: str, runtime: Runtime) -> str:
    package = shlex.quote(_PACKAGES_BY_MODULE.get(module, module))
    advice = f"The runtime has no {module}. If it is a package, pass --with {package}"
    if runtime.python.is_relative_to(cache_folder()):
        return f"{advice}."
    command = shlex.join([find_uv_bin(), "pip", "install", "--python", str(runtime.python), package])
    return f"{advice}, or add it to your interpreter with `{command}`."


def from_crash(side: str, run: Run, crash: Crash, phase: str) -> Failure:
    locate = Locator(run.sandbox)
    location = locate(crash.stack)
    message = locate.without_copy(summary(crash.message))
    if re.search(f"{REFUSAL} (start|load)", crash.message):
        return Failure(side, phase, message, location, _UNGUARDED)
    if crash.in_probe:
        return Failure(side, phase, message, location, "This is a fault of the verifier, not of the script.")
    return Failure(
        side, phase, message, location, cause_of(crash.message, location.source if location else "")
    )


def from_death(side: str, run: Run, timeout: float) -> Failure:
    """A process that left no recording."""
    # The thread that received a signal is dumped last, and the main thread too.
    threads = [
        users_only((f, int(n)) for f, n in _DUMPED_FRAME.findall(dump)) for dump in run.stacks.split("\n\n")
    ]
    locate = Locator(run.sandbox)
    location = locate(next(filter(None, reversed(threads)), ()))
    if run.status is None:
        message = f"no result within {timeout:g} s"
        return Failure(side, run.phase, message, location, "It hangs, or needs a longer --timeout.")
    if run.status < 0:
        message = f"killed by {signal.Signals(-run.status).name} ({signal.strsignal(-run.status)})"
    else:
        message = f"exited with status {run.status}"
    if run.log.strip() and (run.status > 0 or ERROR_LINE.search(run.log[-2000:]) or not location):
        message += f", after printing: {locate.without_copy(summary(run.log[-4000:]))}"
    cause = cause_of(f"{message}\n{run.log[-4000:]}", location.source if location else "")
    if run.status == -signal.SIGKILL:
        cause = cause or "The system ends a process like this when memory runs out."
    return Failure(side, run.phase, message, location, cause)
