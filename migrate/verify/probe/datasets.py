"""Replaces the C++ loop of `train_from_dataset`, which hooks cannot see, with a Python loop."""

from __future__ import annotations

import inspect
import random
from functools import partial
from typing import Any

from .frames import current_stack, is_helper
from .loops import Loops
from .runtime import CPUPlace, base, core, intercept
from .session import Session


def _batches(dataset: Any) -> Any:
    slots = [slot.name for slot in dataset.proto_desc.multi_slot_desc.slots if slot.is_used]
    place = core.Place()
    place.set_place(CPUPlace())
    batches = core.IterableDatasetWrapper(
        dataset.dataset, slots, [place], dataset.proto_desc.batch_size, False
    )
    batches._start()
    while True:
        try:
            yield batches._next()[0]
        except StopIteration:
            return


def _run(loops: Loops, original: Any, *args: Any, **kwargs: Any) -> None:
    call = inspect.signature(original).bind(*args, **kwargs).arguments
    executor, dataset = call["self"], call["dataset"]
    program = call.get("program") or base.default_main_program()
    program = getattr(program, "_program", program)
    dataset._prepare_to_run()
    for feed in loops.over(_batches(dataset), current_stack()[0], False):
        executor.run(program, feed, call.get("fetch_list"), scope=call.get("scope"), return_numpy=False)
    dataset._finish_to_run()


def install(session: Session, loops: Loops) -> None:
    def on_threads(original: Any, dataset: Any, count: int) -> None:
        session.recording.aligned.add("dataset")
        original(dataset, 1)

    def on_shuffle(original: Any, *args: Any, **kwargs: Any) -> None:
        if not any(is_helper(file) for file, _ in current_stack()[:1]):
            original(*args, **kwargs)

    # On one machine, `infer_from_dataset` makes the program's updates too.
    for name in ("train_from_dataset", "infer_from_dataset"):
        intercept(base.Executor, name, partial(_run, loops))
    for name in ("set_thread_num", "set_queue_num"):
        intercept(core.Dataset, name, on_threads)
    # C++ shuffles with a seed from the clock, and so does the helper that stands for a lifted Dataset.
    intercept(random.Random, "shuffle", on_shuffle)
    for name in ("local_shuffle", "global_shuffle"):
        intercept(core.Dataset, name, lambda original, *args: None)
