"""Follows the lines of a text through edits that move code."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher

from .source import split_lines


def line_map(old: str, new: str) -> Callable[[int], int]:
    """Where a line of the old text stands in the new one, or the nearest place."""
    before, after = ([line.strip() for line in split_lines(text)] for text in (old, new))
    counts = Counter(before), Counter(after)
    # A line that both have once is the same line. Only the stretch between two of those is compared.
    anchors = {text: index for index, text in enumerate(after) if counts[0][text] == counts[1][text] == 1}
    places = [index for index, text in enumerate(before) if text in anchors]

    def moved(line: int) -> int:
        if old == new or not 0 < line <= len(before):
            return line
        position = bisect_left(places, line)
        first, last = [0, *places][position], [*places, len(before)][position]
        new_first = anchors[before[first]] if position else 0
        new_last = anchors[before[last]] if last < len(before) else len(after)
        window = after[new_first : new_last if new_last > new_first else new_first + last - first]
        changes = SequenceMatcher(None, before[first:last], window, autojunk=False).get_opcodes()
        _, start, _, new_start, new_end = next(c for c in changes if c[1] < line - first <= c[2])
        offset = min(new_start + line - first - start, max(new_end, new_start + 1))
        return max(1, min(new_first + offset, len(after)))

    return moved
