"""Cuts the loops of a long script, so that it still reaches its last line.

Only rounds in which a model ran count. The old side runs whole until its budget is spent, and the
new side starts to cut at the same position. From there on both follow the same rule.
"""

from __future__ import annotations

import sys
import threading
from itertools import repeat
from typing import Any, Iterator

from .frames import current_stack, is_helper
from .randomness import reseed
from .record import Cut, Position, Site
from .session import Session

BATCHES, EPOCHS = 4, 2
# A list this short names phases or models, none of which stands for the others.
_SHORT_LIST = 10


class Loops:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.position: Position = (0, 0)
        self.second_rounds = 0
        self.out_of_data: Site | None = None
        self._work = 0
        self._whiles: dict[tuple[int, Site], _Loop] = {}

    @property
    def _watching(self) -> bool:
        return self.session.runs_to_end and threading.current_thread() is threading.main_thread()

    def is_cutting(self) -> bool:
        """Called after each round in which a model ran."""
        session, recording = self.session, self.session.recording
        if session.work != self._work:
            self._work = session.work
            updates, rounds = self.position
            self.position = recording.updates, rounds + 1 if updates == recording.updates else 1
            if not (session.reference or recording.cut_from) and session.is_long(sum(self.position)):
                recording.cut_from = self.position
        start = (session.reference or recording).cut_from
        return start is not None and self.position >= start and not session.evaluating

    def over(self, items: Any, site: Site, by_reader: bool) -> Any:
        is_short = isinstance(items, (list, tuple, dict, type({}.items()))) and len(items) <= _SHORT_LIST
        if is_short or not self._watching:
            return items
        may_jump = isinstance(items, range) and self.session.job.jump_to_last and not by_reader
        return self._rounds(iter(items), _Loop(self, site, by_reader, items if may_jump else None))

    def _rounds(self, items: Iterator[Any], loop: _Loop) -> Iterator[Any]:
        # A `for` would call `__iter__` again, which starts one of 1.x's loaders anew.
        for item in map(next, repeat(items)):
            yield loop.span[-1] if loop.span and loop.is_last else item
            if not loop.goes_on():
                return

    def begin(self, site: Site, by_reader: bool) -> None:
        if self._watching:
            self._whiles[id(sys._getframe(1)), site] = _Loop(self, site, by_reader, None)

    def goes_on(self, site: Site) -> bool:
        return not self._watching or self._whiles[id(sys._getframe(1)), site].goes_on()

    def is_out_of_data(self, site: Site) -> bool:
        if self.out_of_data != site or not self._watching:
            return False
        self.out_of_data = None
        return True


class _Loop:
    """One run of a loop. If it is over a range (`span`), it jumps to the last value, where scripts save."""

    def __init__(self, loops: Loops, site: Site, by_reader: bool, span: range | None) -> None:
        self._loops, self._site, self._by_reader, self.span = loops, site, by_reader, span
        self._work, self._second_rounds = loops.session.work, loops.second_rounds
        self._rounds, self._limit = 0, BATCHES
        self.is_last = self._is_over = False

    def goes_on(self) -> bool:
        loops, session = self._loops, self._loops.session
        if self._is_over or (session.work == self._work and not self.is_last):
            return not self._is_over
        # Under a helper, a loop builds a model, as `--to dygraph` has it do for every batch.
        if not self._rounds and any(is_helper(file) for file, _ in current_stack()):
            self._work = session.work
            return True
        self._work, self._rounds = session.work, self._rounds + 1
        if loops.second_rounds != self._second_rounds:
            self._limit = EPOCHS
        loops.second_rounds += self._rounds == 2
        self._second_rounds = loops.second_rounds
        is_cutting = loops.is_cutting()
        if self.is_last:
            return self._stop()
        has_more = not self.span or len(self.span) > self._rounds + 1
        self.is_last = is_cutting and has_more and self._rounds >= self._limit - 1
        return True

    def _stop(self) -> bool:
        loops, self._is_over = self._loops, True
        length = len(self.span) if self.span else None
        loops.session.note_cut(Cut(self._site, loops.position, self._rounds, length))
        if not self.span:
            reseed(len(loops.session.recording.cuts))
        if self._by_reader:
            loops.out_of_data = self._site
        return self._by_reader
