"""Short reports of a side that failed, and of a pasted traceback."""

import re
import signal

from .child import Run
from .known_errors import cause_of
from .locations import GENERATED_HELPERS, Locator
from .probe.frames import is_users, users_only
from .probe.record import Crash
from .result import Failure

_ERROR_LINE = re.compile(
    r"^\s*(?:[\w.]+\.)?\w*(?:Error|Exception|EnforceNotMet|Warning)\b(?::.*)?$", re.MULTILINE
)
_DUMPED_FRAME = re.compile(r'File "([^"\n]+)", line (\d+) in ')
_QUOTED_FRAME = re.compile(r'File "([^"\n]+)", line (\d+).*(?:\n[ \t]+(?!File ")(\S.*))?')
_CPP_PLACE = re.compile(r"\s*(at )?\((at )?[^()]*\.(cc|h|cu):\d+\)")
_MISSING_MODULE = re.compile(r"No module named '(?!paddle\b)(\w+)")
_PADDLE = re.compile(
    r"[/\\]paddle[/\\]|\b(paddle|fluid)\.\w|'paddle'|EnforceNotMet|PaddlePaddle|\[operator <"
    r"|\((InvalidArgument|NotFound|OutOfRange|Unimplemented|PreconditionNotMet|Fatal|External)\)"
)


def summary(text: str) -> str:
    """The line that says what went wrong. Paddle buries it under a C++ and a Python stack."""
    buried = re.search(r"Error Message Summary:\s*-+\s*(.+)", text)
    named = [line.strip() for line in _ERROR_LINE.findall(text)]
    said = [line for line in named if not line.endswith(":") and "In user code" not in line]
    typed = re.search(r"\([A-Z]\w+\) [A-Z].*", text)
    errors = [line for line in said if "Warning" not in line.partition(":")[0]]
    lines = [buried[1]] if buried else errors or ([typed[0]] if typed else said or named)
    line = (lines or text.strip().splitlines() or ["no message"])[-1]
    return _CPP_PLACE.sub("", line).strip().removeprefix("Error: ")[:500]


def missing_module(failure: Failure) -> str | None:
    match = _MISSING_MODULE.search(failure.message)
    return match[1] if match else None


def from_crash(side: str, run: Run, crash: Crash, phase: str) -> Failure:
    locate = Locator(run.sandbox)
    location = locate(crash.stack)
    message = locate.without_copy(summary(crash.message))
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
    if run.log.strip() and (run.status > 0 or _ERROR_LINE.search(run.log[-2000:]) or not location):
        message += f", after printing: {locate.without_copy(summary(run.log[-4000:]))}"
    cause = cause_of(f"{message}\n{run.log[-4000:]}", location.source if location else "")
    if run.status == -signal.SIGKILL:
        cause = cause or "The system ends a process like this when memory runs out."
    return Failure(side, run.phase, message, location, cause)


def explain_traceback(text: str) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    # Of chained exceptions, the last is the one that ended the program.
    last = re.split(r"During handling of the above exception|The above exception was the direct cause", text)[
        -1
    ]
    lines = [f"Error: {summary(last)}"]
    built_at = re.search(r"(Python Call Stacks|In user code).*", last, re.DOTALL)
    frames = _QUOTED_FRAME.findall(built_at[0]) if built_at else []
    own = [frame for frame in frames or _QUOTED_FRAME.findall(last) if is_users(frame[0])]
    own = [frame for frame in own if not frame[0].endswith(GENERATED_HELPERS)] or own
    if own:
        filename, line, source = own[0 if "most recent call first" in last else -1]
        lines.append(f"Your line: {filename}:{line}" + (f"\n    {source}" if source else ""))
    cause = cause_of(last, text) or cause_of(text)
    if cause:
        lines.append(f"Cause: {cause}")
    elif _PADDLE.search(last):
        lines.append("Paddle is involved, but this is not one of the known migration errors.")
    else:
        lines.append("This error is not Paddle's: no line of it comes from Paddle or names it.")
    return "\n".join(lines)
