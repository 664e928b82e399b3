"""The numbers that the two scripts print or log. A port may word them differently, or print more."""

from collections import defaultdict
from dataclasses import dataclass

from ..guard.child import Run
from ..locations import Locator
from ..probe.record import Message
from .state import Comparison
from .texts import Text, first_mismatch, parse


@dataclass
class _Line:
    message: Message
    text: Text
    control: Text | None = None


def _by_words(run: Run | None) -> dict[tuple[str, ...], list[_Line]]:
    lines = defaultdict(list)
    for message in run.recording.messages if run and run.recording else ():
        assert run
        text = parse(Locator(run.sandbox).without_copy(message.text))
        if text.numbers:
            lines[text.words].append(_Line(message, text))
    return lines


def _quoted(line: _Line) -> str:
    text = " ".join(line.message.text.split())
    return f'"{text[:77]}..."' if len(text) > 80 else f'"{text}"'


def _compare(comparison: Comparison, old: _Line, new: _Line, texts: tuple[Text, Text, Text | None]) -> None:
    mismatch = first_mismatch(*texts, comparison.text_tolerance)
    comparison.row(
        "printed", " ".join(new.text.words)[:40], new.message.stack, (), bool(mismatch), not mismatch
    )
    if mismatch:
        comparison.diverge("printed", new.message.stack, f"the script prints {mismatch}: {_quoted(new)}")


def _check_reworded(comparison: Comparison, old: list[_Line], new: list[_Line]) -> None:
    """The lines of one step whose words the other side never prints. Only their fractions say anything."""
    for line in old:
        ours = line.text.fractions
        alike = [other for other in new if len(other.text.fractions.numbers) == len(ours.numbers)]
        control = line.control and line.control.fractions
        if not ours.numbers or (control and not set(control.numbers) & set(ours.numbers)):
            continue
        if alike:
            tolerance = comparison.text_tolerance
            other = min(alike, key=lambda o: bool(first_mismatch(ours, o.text.fractions, control, tolerance)))
            _compare(comparison, line, other, (ours, other.text.fractions, control))
        elif not comparison.is_whole:
            continue
        elif new:
            where = comparison.locate_old(line.message.stack)
            comparison.notes.append(f"What {where} prints has no like in the new run, and was not compared.")
        else:
            where = comparison.locate_old(line.message.stack)
            comparison.diverge("printed", (), f"only the old script prints {_quoted(line)}, at {where}")


def check_printed(comparison: Comparison, old_run: Run, new_run: Run, control_run: Run | None) -> None:
    old, new, control = map(_by_words, (old_run, new_run, control_run))
    steps: dict[int, tuple[list[_Line], list[_Line]]] = defaultdict(lambda: ([], []))
    pairs: list[tuple[_Line, _Line]] = []
    uneven = []
    for words in dict.fromkeys([*old, *new]):
        ours, theirs = old[words], new[words]
        if control_run and len(control[words]) != len(ours):
            continue
        for line, again in zip(ours, control[words], strict=False):
            line.control = again.text
        pairs += zip(ours, theirs, strict=False)
        if not (ours and theirs):
            for line in ours or theirs:
                steps[line.message.step][bool(theirs)].append(line)
        elif len(ours) != len(theirs) and comparison.is_whole:
            uneven.append((theirs[-1], len(theirs), len(ours)))
    for line, other in sorted(pairs, key=lambda pair: pair[0].message.step):
        _compare(comparison, line, other, (line.text, other.text, line.control))
    for line, now, was in uneven:
        message = f"the script prints {now} lines such as {_quoted(line)}, and printed {was}"
        comparison.diverge("printed", line.message.stack, message)
    # One script may print a loss before its update, and the other after it.
    for step, (ours, _) in list(steps.items()):
        _check_reworded(comparison, ours, [line for near in (0, -1, 1) for line in steps[step + near][1]])
