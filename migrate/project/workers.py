"""Migrates the parts of a tree, side by side where there are several cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from functools import partial

from ..errors import MigrateError
from ..transforms import File, Outcome, RuleTable, Target, joined, migrate_part, split

# Is told how many files are done, and how many there are.
Progress = Callable[[int, int], None]
Task = Callable[[], Outcome]
# Workers get their tasks by forking, because a user's own rules cannot be pickled.
_inherited_tasks: dict[int, Task] = {}


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker(tasks: Mapping[int, Task]) -> None:
    _inherited_tasks.update(tasks)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's worker would wait for ever on a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(index: int) -> tuple[int, Outcome]:
    return index, _inherited_tasks[index]()


def _forked(tasks: Mapping[int, Task], jobs: int) -> Iterator[tuple[int, Outcome]]:
    import libcst  # noqa: F401  # Once for all workers

    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_worker, (tasks,))
    try:
        for done in as_completed([pool.submit(_work, index) for index in tasks]):
            yield done.result()
    except BrokenExecutor as error:
        raise MigrateError("a worker was killed, perhaps for memory: try fewer --jobs") from error
    finally:
        pool.shutdown(cancel_futures=True)


def migrate_tree(
    files: Sequence[File], to: Target, rules: RuleTable, jobs: int | None, progress: Progress | None
) -> Outcome:
    parts = split(files)
    counts = [sum(file.root is not None for file in part) for part in parts]
    largest_first = sorted(range(len(parts)), key=lambda index: -sum(len(file.text) for file in parts[index]))
    tasks = {index: partial(migrate_part, parts[index], to, rules) for index in largest_first}
    can_fork = (
        "fork" in multiprocessing.get_all_start_methods() and not multiprocessing.current_process().daemon
    )
    workers = min(len(tasks), jobs or _cores())
    if workers > 1 and can_fork:
        finished = _forked(tasks, workers)
    else:
        finished = ((index, task()) for index, task in tasks.items())
    outcomes: dict[int, Outcome] = {}
    if progress:
        progress(0, sum(counts))
    for index, outcome in finished:
        outcomes[index] = outcome
        if progress:
            progress(sum(counts[done] for done in outcomes), sum(counts))
    return joined(outcomes[index] for index in sorted(outcomes))
