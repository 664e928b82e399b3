"""Migrates the parts of a tree, side by side where there are several cores."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import partial

from .errors import MigrateError
from .transforms import File, Outcome, Rule, Target, joined, migrate_part, split

# Is told how many files are done, and how many there are.
Progress = Callable[[int, int], None]

# Only set in a worker. It comes by fork, since a user's own rules cannot be pickled.
_tasks: Sequence[Callable[[], Outcome]] = ()


def _adopt(tasks: Sequence[Callable[[], Outcome]]) -> None:
    global _tasks
    _tasks = tasks
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _run(task: Callable[[], Outcome]) -> Outcome:
    outcome = task()
    gc.collect()  # One part's trees go before the next part's are built.
    return outcome


def _run_adopted(index: int) -> Outcome:
    return _run(_tasks[index])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _finished(
    tasks: Sequence[Callable[[], Outcome]], order: list[int], jobs: int
) -> Iterator[tuple[int, Outcome]]:
    if jobs == 1 or "fork" not in multiprocessing.get_all_start_methods():
        yield from ((index, _run(tasks[index]) if index != order[-1] else tasks[index]()) for index in order)
        return
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _adopt, (tasks,)) as pool:
        futures = {pool.submit(_run_adopted, index): index for index in order}
        try:
            yield from ((futures[future], future.result()) for future in as_completed(futures))
        except BrokenProcessPool as error:
            raise MigrateError("a worker was killed, perhaps for memory: try fewer --jobs") from error


def migrate_tree(
    files: Sequence[File], to: Target, rules: Sequence[Rule], jobs: int | None, progress: Progress | None
) -> Outcome:
    parts = split(files)
    if len(parts) > 1:
        gc.collect()  # What splitting them took
    tasks = [partial(migrate_part, part, to, rules) for part in parts]
    counts = [sum(file.root is not None for file in part) for part in parts]
    largest_first = sorted(range(len(parts)), key=lambda index: -sum(len(file.text) for file in parts[index]))
    outcomes: dict[int, Outcome] = {}
    if progress:
        progress(0, sum(counts))
    for index, outcome in _finished(tasks, largest_first, min(jobs or _cores(), len(parts))):
        outcomes[index] = outcome
        if progress:
            progress(sum(counts[done] for done in outcomes), sum(counts))
    return joined(outcomes[index] for index in sorted(outcomes))
