"""One run of one side: where it stands, what it has seen, and when it stops."""

from __future__ import annotations

import os
import traceback
from collections import Counter
from contextlib import contextmanager
from typing import Any, Callable, Iterator, NoReturn

import numpy as np

from . import record
from .frames import PROBE_FOLDER, printed_stack, users_only
from .randomness import Draws
from .record import EVALUATION, Crash, Job, Recording, Stack, Step, Tensor
from .runtime import VERSION, CPUPlace, CUDAPlace
from .values import Array, squeezed, summarize

# How long to wait for an optimizer that has been built to make an update.
_MOST_PASSES_BETWEEN_UPDATES = 1000
_STEPS_FACTOR_FOR_IDLE_OPTIMIZERS = 4

exit_now = os._exit


def set_phase(folder: str, phase: str) -> None:
    with open(os.path.join(folder, "phase"), "w") as stream:
        stream.write(phase)


def describe(error: BaseException, in_probe: bool = False) -> Crash:
    frames = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)]
    message = "".join(traceback.format_exception_only(type(error), error))
    # A static operator's error quotes the line that built it, which says more than the line that ran it.
    stack = printed_stack(message) or users_only(reversed(frames))
    if in_probe:
        filename, line = next(frame for frame in reversed(frames) if frame[0].startswith(PROBE_FOLDER))
        message = f"{message.strip()} (probe/{os.path.basename(filename)}:{line})"
    return Crash(message, stack, in_probe)


class Session:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.place = CUDAPlace(0) if job.gpu else CPUPlace()
        self.recording = Recording(version=VERSION)
        self.reference = record.load(job.reference) if job.reference else None
        self.draws = Draws(self.recording)
        self.process = os.getpid()
        # Set while the probe itself uses Paddle.
        self.busy = False
        self.evaluating = False
        self.run = 0
        self.closers: list[Callable[[], None]] = []
        self.evaluators: list[Callable[[], None]] = []
        self._passes: Counter[int] = Counter()
        self._files = 0
        self._injected: set[int] = set()

    @property
    def step(self) -> Step:
        return self.recording.steps[-1]

    @property
    def reference_step(self) -> Step | None:
        steps = self.reference.steps if self.reference else []
        return steps[self.recording.updates] if self.recording.updates < len(steps) else None

    @contextmanager
    def own_work(self) -> Iterator[None]:
        """Nothing is recorded in here, and a failure is not blamed on the script."""
        was_busy, self.busy = self.busy, True
        try:
            yield
        except Exception as error:
            self.abort(describe(error, in_probe=True))
        finally:
            self.busy = was_busy

    def keep(self, array: Array) -> str | None:
        """Store an array whole, if a later run may need it."""
        if self.reference:
            return None
        self._files += 1
        path = os.path.join(self.job.folder, f"{self._files}.npy")
        np.save(path, array)
        return path

    def add(self, role: str, op: str, array: Array, stack: Stack, lod: Any = (), **details: Any) -> int:
        step = EVALUATION if self.evaluating else self.recording.updates
        tensor = Tensor(role, op, summarize(array, lod), stack, step, self.run, **details)
        if role == "data" and not self.evaluating:
            tensor.file = self.keep(array)
        self.recording.tensors.append(tensor)
        return len(self.recording.tensors) - 1

    def reference_data(self, array: Array, name: str, any_shape: bool) -> Tensor | None:
        """The reference's input that stands where `array` does, if data is to be taken from there."""
        if not (self.reference and self.job.inject_data) or self.evaluating:
            return None
        waiting = [
            (number, tensor)
            for number, tensor in enumerate(self.reference.tensors)
            if tensor.file and tensor.step == self.recording.updates and number not in self._injected
            if np.dtype(tensor.values.dtype).kind == array.dtype.kind
        ]
        fitting = [entry for entry in waiting if squeezed(entry[1].values.shape) == squeezed(array.shape)]
        candidates = fitting + waiting if any_shape else fitting
        for number, tensor in sorted(candidates, key=lambda entry: not name or entry[1].name != name):
            self._injected.add(number)
            self.recording.aligned.add("data")
            return tensor
        return None

    def stop_if_done(self) -> None:
        """Called when the script is about to compute again, so that it has read its last results."""
        updates, wanted = self.recording.updates, self.job.steps
        if self.reference and self.reference.stopped and self.reference.updates:
            done = updates >= self.reference.updates and self.step.passes >= self.reference.steps[-1].passes
        else:
            idle = any(not optimizer.updates for optimizer in self.recording.optimizers)
            done = updates >= wanted * (_STEPS_FACTOR_FOR_IDLE_OPTIMIZERS if idle else 1)
            done = done and not (self.reference and updates <= self.reference.updates)
        if done:
            self.finish(stopped=True)

    def begin_pass(self, model: object) -> bool:
        """Count a pass that may not lead to an update. False if enough like it are on record."""
        self._passes[id(model)] += 1
        # The new side gets slack, so that it covers whatever the old side recorded.
        enough = self._passes[id(model)] > self.job.steps + (2 if self.reference else 0)
        if self.reference_step:
            limit = 2 * self.reference_step.passes + self.job.steps
        else:
            limit = _MOST_PASSES_BETWEEN_UPDATES if self.recording.optimizers else 0
        if enough and self.step.passes >= limit:
            self.finish(stopped=True)
        self.step.passes += 1
        return not enough

    def end_step(self) -> None:
        self.recording.steps.append(Step())
        self._passes.clear()
        set_phase(self.job.folder, f"step {len(self.recording.steps)}")

    def finish(self, stopped: bool) -> NoReturn:
        self.recording.stopped = stopped
        with self.own_work():
            for close in self.closers:
                close()
        set_phase(self.job.folder, "the evaluation-mode pass")
        self.evaluating, self.busy = True, False
        # The script never asked for this pass, so what came before must survive a crash in it.
        self.recording.evaluation_crash = Crash("the process died", ())
        self.recording.save(self.job.folder)
        self.recording.evaluation_crash = None
        try:
            for evaluate in self.evaluators:
                evaluate()
        except (Exception, SystemExit) as error:
            self.recording.evaluation_crash = describe(error)
        self.abort(None)

    def abort(self, crash: Crash | None) -> NoReturn:
        self.recording.crash = crash
        self.recording.save(self.job.folder)
        exit_now(0)
