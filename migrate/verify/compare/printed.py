"""The numbers that the two scripts print or log. A port may word them differently, or print more."""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from ..guard.child import Run
from ..locations import Locator
from ..probe.record import Message, Stack
from .state import Comparison
from .texts import Text, first_mismatch, mark_unsteady, parse, parse_own

_LITERAL = re.compile(r"""(["']).*?\1""")


class _Line(NamedTuple):
    message: Message
    text: Text


def _by_words(run: Run | None) -> dict[tuple[str, ...], list[_Line]]:
    lines: dict[tuple[str, ...], list[_Line]] = defaultdict(list)
    if run and run.recording:
        locator = Locator(run.sandbox)
        for message in run.recording.messages:
            text = parse(locator.without_copy(message.text))
            if text.numbers:
                lines[text.words].append(_Line(message, text))
    return lines


def _marked(lines: list[_Line], repeats: list[_Line]) -> list[_Line | None]:
    """With the numbers marked that a repeat of the old run does not print again."""
    stacks = [line.message.stack for line in lines]
    texts = mark_unsteady([line.text for line in lines], [line.text for line in repeats], stacks)
    return [_Line(line.message, text) if text else None for line, text in zip(lines, texts, strict=True)]


def _quoted(line: _Line) -> str:
    text = " ".join(line.message.text.split())
    return f'"{text[:77]}..."' if len(text) > 80 else f'"{text}"'


def _compare(comparison: Comparison, old: Text, new: Text, line: _Line) -> None:
    mismatch, stack = first_mismatch(old, new, comparison.text_tolerance), line.message.stack
    comparison.row("printed", " ".join(new.words)[:40], stack, (), bool(mismatch), not mismatch)
    if mismatch:
        comparison.diverge("printed", stack, f"the script prints {mismatch}: {_quoted(line)}")


def _check_reworded(comparison: Comparison, old: list[_Line], new: list[_Line]) -> None:
    """The lines of one step whose words the other side never prints. Only their fractions say anything."""
    for line in old:
        ours, where = line.text.fractions, comparison.locate_old(line.message.stack)
        if len(ours.unsteady) == len(ours.numbers):
            continue
        if alike := [other for other in new if len(other.text.fractions.numbers) == len(ours.numbers)]:
            tolerance = comparison.text_tolerance
            other = min(alike, key=lambda other: bool(first_mismatch(ours, other.text.fractions, tolerance)))
            _compare(comparison, ours, other.text.fractions, other)
        elif not comparison.is_whole:
            continue
        elif new:
            comparison.leave_out("numbers", f"what {where} prints, which has no like in the new run")
        else:
            comparison.diverge("printed", (), f"only the old script prints {_quoted(line)}, at {where}")


def _by_literals(run: Run) -> dict[tuple[str, ...], list[_Line]]:
    """Lines that hold the same texts, and print other words, have worked those out."""
    assert run.recording
    locate, lines = Locator(run.sandbox), defaultdict(list)

    @cache
    def literals(stack: Stack) -> tuple[str, ...]:
        place = locate(stack)
        return tuple(found[0][1:-1] for found in _LITERAL.finditer(place.source if place else ""))

    for message in run.recording.messages:
        lines[literals(message.stack)].append(_Line(message, parse_own(locate.without_copy(message.text))))
    return lines


def _check_words(comparison: Comparison, old_run: Run, new_run: Run, control_run: Run | None) -> None:
    """They may be a result, such as the name of a class, or only another wording."""
    old, new = _by_literals(old_run), _by_literals(new_run)
    control = _by_literals(control_run) if control_run else old
    for key, lines in old.items():
        if not len(lines) == len(new[key]) == len(control[key]):
            continue
        for ours, theirs, again in zip(lines, new[key], control[key], strict=True):
            if theirs.text.words != ours.text.words == again.text.words:
                where = comparison.locate_new(theirs.message.stack)
                what = f"printed words, such as {_quoted(theirs)} for {_quoted(ours)} at {where}"
                comparison.leave_out("words", what, theirs.message.stack)


def check_printed(comparison: Comparison, old_run: Run, new_run: Run, control_run: Run | None) -> None:
    _check_words(comparison, old_run, new_run, control_run)
    old, new, control = map(_by_words, (old_run, new_run, control_run))
    steps: dict[int, tuple[list[_Line], list[_Line]]] = defaultdict(lambda: ([], []))
    pairs: list[tuple[_Line, _Line]] = []
    uneven = []
    # A lifted script runs its readers in the main thread.
    by_readers = {
        parse(Locator(run.sandbox).without_copy(text)).words
        for run in (old_run, new_run)
        for text in (run.recording.said_in_threads if run.recording else ())
    }
    for words in dict.fromkeys([*old, *new]):
        if control_run and len(control[words]) != len(old[words]):
            continue
        if words in by_readers and len(old[words]) != len(new[words]):
            for line in old[words][:1] if new[words] else ():
                comparison.leave_out("numbers", f"lines such as {_quoted(line)}, which a thread prints too")
            continue
        ours, theirs = _marked(old[words], control[words] or old[words]), new[words]
        pairs += [(line, other) for line, other in zip(ours, theirs, strict=False) if line]
        if not (ours and theirs):
            for line in filter(None, [*ours, *theirs]):
                steps[line.message.step][bool(theirs)].append(line)
        elif len(ours) != len(theirs) and comparison.is_whole:
            uneven.append((theirs[-1], len(theirs), len(ours)))
    for line, other in sorted(pairs, key=lambda pair: pair[0].message.step):
        _compare(comparison, line.text, other.text, other)
    for line, now, was in uneven:
        message = f"the script prints {now} lines such as {_quoted(line)}, and printed {was}"
        comparison.diverge("printed", line.message.stack, message)
    # One script may print a loss before its update, and the other after it.
    for step, (lines, _) in list(steps.items()):
        _check_reworded(comparison, lines, [line for near in (0, -1, 1) for line in steps[step + near][1]])
