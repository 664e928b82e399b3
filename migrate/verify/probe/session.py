"""The state of one run inside the probe: its progress, its recording, and when it stops."""

from __future__ import annotations

import io
import os
import pickle
import threading
import time
import traceback
import zlib
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from typing import Any, Callable, Iterator, NoReturn

import numpy as np

from . import record
from .frames import PROBE_FOLDER, current_stack, printed_stack, users_only
from .randomness import Draws
from .record import EVALUATION, Crash, Cut, Job, Message, Recording, Stack, Step, Tensor
from .runtime import IS_OLD, VERSION, CPUPlace, CUDAPlace
from .values import Array, squeezed, summarize

# How long to wait for an optimizer that has been built to make an update.
_MOST_PASSES_BETWEEN_UPDATES = 1000
_STEPS_FACTOR_FOR_IDLE_OPTIMIZERS = 4

# Beside the job's budget of tensors, a script is long once it passes one of these.
_MOST_ELEMENTS, _MOST_SECONDS = 100_000_000, 15
_FEWEST_ROUNDS = 5
# A long script is stopped if it does this many passes and updates with no loop that can be cut.
_MOST_WORK_BETWEEN_CUTS, _MOST_TENSORS_EVER = 60, 150_000

exit_now = os._exit


def set_phase(folder: str, phase: str) -> None:
    with open(os.path.join(folder, "phase"), "w") as stream:
        stream.write(phase)


def describe(error: BaseException, in_probe: bool = False) -> Crash:
    frames = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)]
    message = "".join(traceback.format_exception_only(type(error), error))
    # A static operator's error quotes the line that built it, which says more than the line that ran it.
    quoted = printed_stack(message)
    if IS_OLD and "Python Call Stacks" in message:
        quoted = quoted[::-1]  # 1.x lists the innermost frame first.
    stack = quoted or users_only(reversed(frames))
    if in_probe:
        filename, line = next(frame for frame in reversed(frames) if frame[0].startswith(PROBE_FOLDER))
        message = f"{message.strip()} (probe/{os.path.basename(filename)}:{line})"
    return Crash(message, stack, in_probe)


class Session:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.place = CUDAPlace(0) if job.gpu else CPUPlace()
        self.recording = Recording(
            version=VERSION, cut_from=job.cut_from and (job.cut_from[0], job.cut_from[1])
        )
        self.reference = record.load(job.reference) if job.reference else None
        self.draws = Draws(self.recording)
        self.process = os.getpid()
        # Set while the probe itself uses Paddle.
        self.busy = False
        self.evaluating = False
        self.run = 0
        self.closers: list[Callable[[], None]] = []
        self.evaluators: list[Callable[[], None]] = []
        # Passes and updates so far.
        self.work = 0
        self._passes: Counter[int] = Counter()
        self._elements = 0
        self._started_at: float | None = None
        self._work_at_cut: int | None = None
        self._most_work = 2 * self.reference.work + _MOST_WORK_BETWEEN_CUTS if self.reference else 0
        path = os.path.join(job.reference or job.folder, "arrays")
        self._arrays = open(path, "rb" if job.reference else "wb")  # noqa: SIM115
        self._from_forks = os.open(os.path.join(job.folder, "forks"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._uninjected: dict[int, list[Tensor]] = defaultdict(list)
        if self.reference and job.inject_data:
            for tensor in self.reference.tensors:
                if tensor.kept is not None:
                    self._uninjected[tensor.step].append(tensor)

    @property
    def runs_to_end(self) -> bool:
        return self.job.steps is None

    @property
    def step(self) -> Step:
        return self.recording.steps[-1]

    @property
    def reference_step(self) -> Step | None:
        steps = self.reference.steps if self.reference else []
        return steps[self.recording.updates] if self.recording.updates < len(steps) else None

    @contextmanager
    def internal_work(self) -> Iterator[None]:
        """Nothing is recorded in here, and a failure is not blamed on the script."""
        was_busy, self.busy = self.busy, True
        try:
            yield
        except Exception as error:
            self.abort(describe(error, in_probe=True))
        finally:
            self.busy = was_busy

    def keep(self, array: Array) -> int | None:
        """Store an array whole, if a later run may need it."""
        if self.reference:
            return None
        self._elements += array.size
        offset = self._arrays.tell()
        pickle.dump((array.tobytes(), array.dtype.str, array.shape), self._arrays, protocol=4)
        self._arrays.flush()  # A forked worker would write what is left a second time.
        return offset

    def kept(self, offset: int) -> Array:
        """An array that the reference stored."""
        self._arrays.seek(offset)
        data, dtype, shape = pickle.load(self._arrays)
        return np.frombuffer(data, dtype).reshape(shape).copy()

    def note_known_fault(self, fault: str, stack: Stack) -> bool:
        """Note a known fault, and say whether this run is to put it right."""
        self.recording.known_faults.setdefault(fault, stack)
        return fault in self.job.repairs

    def _send(self, entry: object) -> None:
        """Through a file, since a forked process has a recording of its own."""
        if os.getpid() != self.process:
            os.write(self._from_forks, pickle.dumps(entry))

    def _receive(self) -> None:
        with open(os.path.join(self.job.folder, "forks"), "rb") as file:
            stream = io.BytesIO(file.read())
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                entry = pickle.load(stream)
                if isinstance(entry, Message):
                    self.record_message(entry)
                else:
                    self.note_unobserved(*entry)

    def note_unobserved(self, what: str, stack: Stack) -> None:
        if what not in self.recording.unobserved:
            self.recording.unobserved[what] = stack
            self._send((what, stack))

    def record_message(self, message: Message) -> None:
        self.recording.messages.append(message)
        self._send(message)

    @property
    def is_in_worker(self) -> bool:
        return threading.current_thread() is not threading.main_thread() or os.getpid() != self.process

    def note_unobserved_model(self) -> None:
        self.note_unobserved("a model that runs in another thread or process", current_stack())

    def add(self, role: str, op: str, array: Array, stack: Stack, lod: Any = (), **details: Any) -> int:
        step = EVALUATION if self.evaluating else self.recording.updates
        tensor = Tensor(role, op, summarize(array, lod), stack, step, self.run, **details)
        if role == "data" and not self.evaluating:
            tensor.kept = self.keep(array)
        if op in ("relu", "leaky_relu"):
            tensor.signs = zlib.crc32(np.packbits(array > 0).tobytes())
        if role == "loss" and not self.evaluating:
            self.step.loss = tensor.values.rms
        self._elements += array.size
        self.recording.tensors.append(tensor)
        return len(self.recording.tensors) - 1

    def reference_data(self, array: Array, name: str, any_shape: bool) -> Tensor | None:
        """The reference's input that stands where `array` does, if data is to be taken from there."""
        left = [] if self.evaluating else self._uninjected[self.recording.updates]
        waiting = [tensor for tensor in left if np.dtype(tensor.values.dtype).kind == array.dtype.kind]
        fitting = [tensor for tensor in waiting if squeezed(tensor.values.shape) == squeezed(array.shape)]
        candidates = fitting + waiting if any_shape else fitting
        for tensor in sorted(candidates, key=lambda tensor: not name or tensor.name != name):
            left.remove(tensor)
            self.recording.aligned.add("data")
            return tensor
        return None

    def is_long(self, rounds: int, budgets: int = 1) -> bool:
        """Whether the budget for running the script whole is spent."""
        self._started_at = self._started_at or time.process_time()
        return rounds >= _FEWEST_ROUNDS and (
            len(self.recording.tensors) > budgets * self.job.budget
            or self._elements > budgets * _MOST_ELEMENTS
            or time.process_time() - self._started_at > budgets * _MOST_SECONDS
        )

    def note_cut(self, cut: Cut) -> None:
        self.recording.cuts.append(cut)
        self._work_at_cut = None

    def _is_over_budget(self) -> bool:
        if self.reference:
            return self.work > self._most_work
        if self._work_at_cut is None and self.is_long(self.work, budgets=2):
            self._work_at_cut = self.work
        since_cut = 0 if self._work_at_cut is None else self.work - self._work_at_cut
        return since_cut > _MOST_WORK_BETWEEN_CUTS or len(self.recording.tensors) > _MOST_TENSORS_EVER

    def stop_if_done(self, in_pass: bool = False) -> None:
        """Called when the script is about to compute again, so that it has read its last results."""
        updates, wanted, reference = self.recording.updates, self.job.steps, self.reference
        if reference and reference.is_unfinished and (reference.updates or self.runs_to_end):
            passes = self.step.passes - (in_pass and self.runs_to_end)
            done = (updates, passes) >= (reference.updates, reference.steps[-1].passes)
        elif wanted is None:
            done = self._is_over_budget()
        else:
            idle = any(not optimizer.updates for optimizer in self.recording.optimizers)
            done = updates >= wanted * (_STEPS_FACTOR_FOR_IDLE_OPTIMIZERS if idle else 1)
            done = done and not (reference and updates <= reference.updates)
        if done:
            self.finish(stopped=True)

    def begin_pass(self, model: object) -> bool:
        """Count a pass that may not lead to an update. False if enough like it are on record."""
        enough, steps = False, self.job.steps
        if steps is not None:
            self._passes[id(model)] += 1
            # The new side gets slack, so that it covers whatever the old side recorded.
            enough = self._passes[id(model)] > steps + (2 if self.reference else 0)
            if self.reference_step:
                limit = 2 * self.reference_step.passes + steps
            else:
                limit = _MOST_PASSES_BETWEEN_UPDATES if self.recording.optimizers else 0
            if enough and self.step.passes >= limit:
                self.finish(stopped=True)
        self.step.passes += 1
        self.work += 1
        return not enough

    def end_step(self) -> None:
        self.recording.steps.append(Step())
        self._passes.clear()
        self.work += 1
        set_phase(self.job.folder, f"step {len(self.recording.steps)}")

    def finish(self, stopped: bool = False, crash: Crash | None = None) -> NoReturn:
        recording = self.recording
        recording.stopped, recording.crash = stopped, crash
        if crash and not recording.has_results:
            self.abort(crash)
        # What a failed script leaves behind may be past reading.
        with self.internal_work(), suppress(*[Exception] if crash else []):
            for close in self.closers:
                close()
        self._receive()
        if crash:
            self.abort(crash)
        set_phase(self.job.folder, "the evaluation-mode pass")
        self.evaluating, self.busy = True, False
        # The script never asked for this pass, so what came before must survive a crash in it.
        recording.evaluation_crash = Crash("the process died", ())
        recording.save(self.job.folder)
        recording.evaluation_crash = None
        try:
            for evaluate in self.evaluators:
                evaluate()
        except (Exception, SystemExit) as error:
            recording.evaluation_crash = describe(error)
        self.abort(None)

    def abort(self, crash: Crash | None) -> NoReturn:
        self.recording.crash = crash
        self.recording.save(self.job.folder)
        exit_now(0)
