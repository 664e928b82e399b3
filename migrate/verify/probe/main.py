"""Runs the user's script, unmodified, with every hook in place."""

from __future__ import annotations

import os
import sys
import types
from typing import Any, NoReturn

from . import model, paddle_files, places
from .eager import EagerHooks
from .files import FileGuard
from .frames import current_stack
from .optimizers import Optimizers
from .randomness import seed_data
from .record import Crash, Job
from .runtime import intercept
from .session import Session, describe, set_phase
from .static import StaticHooks
from .weights import Weights


def run(job: Job) -> NoReturn:
    session = Session(job)
    files = FileGuard(job.folder)

    def on_exit(original: Any, status: int) -> None:
        if os.getpid() != session.process:
            original(status)
        if status:
            session.abort(Crash(f"the script exited with status {status}", current_stack()))
        session.finish(stopped=False)

    with session.own_work():
        weights = Weights(session)
        optimizers = Optimizers(session, weights)
        StaticHooks(session, weights, optimizers, files)
        EagerHooks(session, weights, optimizers)
        places.override(session.place, job.gpu)
        seed_data(job, session.recording)
        intercept(os, "_exit", on_exit)
        paddle_files.install(job.folder, files)
        files.install()
    sys.argv = [job.script, *job.args]
    sys.path.insert(0, os.path.dirname(job.script))
    set_phase(job.folder, "the script, before its first update")
    try:
        if job.model:
            model.train(session)
        else:
            _run_as_main(job.script)
    except SystemExit as request:
        if request.code:
            crash = describe(request)
            reason = (
                f"with status {request.code}" if isinstance(request.code, int) else f"saying: {request.code}"
            )
            session.abort(Crash(f"the script exited {reason}", crash.stack))
    except BaseException as error:
        session.abort(describe(error))
    session.finish(stopped=False)


def _run_as_main(script: str) -> None:
    """Unlike `runpy`, this leaves the script's globals alive for the evaluation pass that follows."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = script
    with open(script, "rb") as source:
        code = compile(source.read(), script, "exec", dont_inherit=True)
    exec(code, vars(main))
