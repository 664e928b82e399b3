"""Notes what a script does that no recording shows: mixed precision, and work in other programs."""

from __future__ import annotations

import multiprocessing
import re
import sys
import threading
from multiprocessing import popen_forkserver, popen_spawn_posix
from typing import Any

from .files import FileGuard, command_of
from .frames import current_stack, is_users
from .runtime import intercept
from .session import Session, describe

_PRECISION, _PROGRAM = "mixed precision", "what another program computes"
# These take a script as a file like any other.
_FILE_TOOL = re.compile(
    r"\s*(\S*sh -c )?(\S*/)?"
    r"(cp|mv|rm|ln|ls|cat|head|tail|grep|wc|diff|echo|which|mkdir|touch|chmod|tar|zip|unzip|rsync|git)\s"
)


def may_compute(command: str) -> bool:
    parts = re.split(r"[;&|`(\n]", command)
    return any(re.search(r"python|\.(py|sh)\b", part) and not _FILE_TOOL.match(part) for part in parts)


def _runs_users_code(thread: threading.Thread) -> bool:
    code = getattr(getattr(thread, "_target", None) or thread.run, "__code__", None)
    return bool(code and is_users(code.co_filename))


def install(session: Session, files: FileGuard) -> None:
    def noting(what: str) -> Any:
        def hook(original: Any, *args: Any, **kwargs: Any) -> Any:
            session.note_unobserved(what, current_stack())
            return original(*args, **kwargs)

        return hook

    def on_cast(original: Any, enable: bool = True, *args: Any, **kwargs: Any) -> Any:
        """A CPU ignores the request."""
        if enable:
            session.note_unobserved(_PRECISION, current_stack())
        return original(enable, *args, **kwargs)

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if may_compute(command_of(event, args) or "") and files.allows_programs:
            session.note_unobserved(_PROGRAM, current_stack())

    def close() -> None:
        for refusal in files.refusals:
            # Its traceback ends where it was caught. A library that catches one has another way.
            if stack := describe(refusal).stack:
                session.note_unobserved("what needs --allow-programs", stack)
        workers: list[Any] = [thread for thread in threading.enumerate() if _runs_users_code(thread)]
        workers += [child for child in multiprocessing.active_children() if child.name.startswith("Process-")]
        if not (session.recording.stopped or all(worker.daemon for worker in workers)):
            session.note_unobserved("what a thread or process does after the script's last line", ())

    for name, module in list(sys.modules.items()):
        if name == "paddle.amp.auto_cast":
            intercept(module, "amp_guard", on_cast)
        elif re.fullmatch(r"paddle\..*(amp|mixed_precision|bf16)\.decorator", name):
            intercept(module.OptimizerWithMixedPrecision, "__init__", noting(_PRECISION))
    for starter in (popen_spawn_posix, popen_forkserver):
        intercept(starter.Popen, "_launch", noting(_PROGRAM))
    sys.addaudithook(audit)
    session.closers.append(close)
