"""Migrates the parts of a tree, side by side where there are several cores."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from .errors import MigrateError
from .transforms import File, Outcome, Rule, Target, joined, migrate_part, split

# Is told how many files are done, and how many there are.
Progress = Callable[[int, int], None]
Task = Callable[[], Outcome]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _work(task: Task, parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()
    parent.send(task())


def _forked(tasks: Mapping[int, Task], jobs: int) -> Iterator[tuple[int, Outcome]]:
    """Each in a process of its own: ending that costs far less than collecting its syntax trees.

    They are forked because a user's own rules cannot be pickled.
    """
    import libcst  # noqa: F401  # Once for all workers

    context, waiting = multiprocessing.get_context("fork"), list(tasks)
    running: dict[object, tuple[int, Connection, BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                index, (ours, theirs) = waiting.pop(0), context.Pipe(duplex=False)
                worker = context.Process(target=_work, args=(tasks[index], theirs))
                worker.start()
                theirs.close()
                running[ours] = index, ours, worker
            for ready in wait([pipe for _, pipe, _ in running.values()]):
                index, pipe, process = running.pop(ready)
                with pipe:
                    outcome = pipe.recv()
                process.join()
                yield index, outcome
    except EOFError as error:
        raise MigrateError("a worker was killed, perhaps for memory: try fewer --jobs") from error
    finally:
        for _, _, process in running.values():
            process.kill()
            process.join()


def migrate_tree(
    files: Sequence[File], to: Target, rules: Sequence[Rule], jobs: int | None, progress: Progress | None
) -> Outcome:
    parts = split(files)
    counts = [sum(file.root is not None for file in part) for part in parts]
    largest_first = sorted(range(len(parts)), key=lambda index: -sum(len(file.text) for file in parts[index]))
    tasks = {index: partial(migrate_part, parts[index], to, rules) for index in largest_first}
    can_fork = (
        "fork" in multiprocessing.get_all_start_methods() and not multiprocessing.current_process().daemon
    )
    if len(tasks) > 1 and can_fork:
        finished = _forked(tasks, jobs or _cores())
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
