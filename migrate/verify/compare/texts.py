"""Texts as words and numbers, so that two can agree to within rounding."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

_NUMBER = re.compile(
    r"(?<![A-Za-z_\d.])(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?:nan|-?inf|True|False)\b)"
)
# Python's description of itself, other versions, and addresses.
_NOT_NUMBERS = re.compile(
    r"\d+\.\d+\.\d+\S* (\|[^|]*\| )?\((default|main), [^)]*\)\s+\[[^\]]*\]|sys\.version_info\([^)]*\)"
    r"|\d+\.\d+\.\d+[\w.]*|0x[0-9a-f]+"
)
# 1.x has CPUPlace and SGDOptimizer where 2.x has Place(cpu) and SGD.
_SPELLINGS = re.compile(r"\b(CPU|CUDA|CUDAPinned)Place\b(\(\d*\))?|\bPlace\([cg]pu[\w:]*\)|\BOptimizer\b")
# A scalar prints as [0.5], array([0.5], dtype=float32) or np.float32(0.5), by version.
_WRAPPING = re.compile(r"\barray\b|\bdtype=\w+|\bnp\.\w+")
_WORD = re.compile(r"[^\W_]+|#")
# Each version has its own names for types, and numbers its variables in its own way.
PADDLES_WORDS = re.compile(
    r"(?<![\w.])(dtype=)?((paddle|fluid_compat|VarType|DataType)\.[\w.]+|(LoD|Dense)?Tensor\b|VarBase\b"
    r"|(Eager)?ParamBase\b|(np\.|numpy\.)?u?(float|int)\d\d\b"
    r"|[\w.]*((tmp|tensor|var)_\d|_\d+\.[wb]_\d)[\w.@]*)"
)
_SHARE_OF_NEIGHBOURS, _FLOOR = 1e-5, 1e-6


@dataclass(frozen=True)
class Text:
    """In `words`, each run of numbers is one "#". `unsteady` holds the places of times and the like."""

    words: tuple[str, ...]
    numbers: tuple[str, ...]
    unsteady: frozenset[int] = frozenset()

    @property
    def fractions(self) -> "Text":
        places = [place for place, number in enumerate(self.numbers) if _is_fraction(number)]
        unsteady = frozenset(new for new, place in enumerate(places) if place in self.unsteady)
        return Text(self.words, tuple(self.numbers[place] for place in places), unsteady)


def parse(text: str) -> Text:
    text = _WRAPPING.sub(" ", _SPELLINGS.sub(" ", _NOT_NUMBERS.sub(" ", text)))
    found = _WORD.findall(_NUMBER.sub(" # ", text))
    words = [word for word, before in zip(found, ["", *found], strict=False) if (word, before) != ("#", "#")]
    return Text(tuple(words), tuple(_NUMBER.findall(text)))


def parse_own(text: str) -> Text:
    """Without the names that Paddle chose."""
    return parse(PADDLES_WORDS.sub(" ", text))


def _unsteady_rows(column: list[str], again: list[str]) -> list[int]:
    """A number stays by chance where the others are shuffled, or where they take its value too."""
    changed = [pair for pair in zip(column, again, strict=True) if pair[0] != pair[1]]
    if changed and sorted(column) == sorted(again):
        return list(range(len(column)))
    values = {number for pair in changed for number in pair}
    return [row for row, number in enumerate(column) if number in values]


def mark_unsteady(texts: list[Text], repeats: list[Text], kinds: Sequence[Hashable]) -> list[Text | None]:
    """By `repeats`, from a second run. None stands for a text that changes in more than its numbers."""
    tables: dict[tuple[Hashable, tuple[str, ...], int], list[int]] = defaultdict(list)
    for index, (text, repeat, kind) in enumerate(zip(texts, repeats, kinds, strict=True)):
        if (text.words, len(text.numbers)) == (repeat.words, len(repeat.numbers)):
            tables[kind, text.words, len(text.numbers)].append(index)
    places: dict[int, set[int]] = {index: set() for rows in tables.values() for index in rows}
    for (*_, width), rows in tables.items():
        for place in range(width):
            column, again = ([side[index].numbers[place] for index in rows] for side in (texts, repeats))
            for row in _unsteady_rows(column, again):
                places[rows[row]].add(place)
    return [
        replace(text, unsteady=frozenset(places[index])) if index in places else None
        for index, text in enumerate(texts)
    ]


def _is_fraction(number: str) -> bool:
    return "." in number or "e-" in number.lower() or number.endswith(("nan", "inf"))


def _value(number: str) -> float:
    return float({"True": 1, "False": 0}.get(number, number))


def _last_place(number: str) -> float:
    """A number that was printed short may have been rounded either way. "0.5" is taken as exact."""
    digits, _, exponent = number.lower().partition("e")
    places = len(digits.partition(".")[2])
    return 1.01 * 10.0 ** (min(int(exponent or 0), 300) - places) if places > 1 else 0.0


def shows(text: str, value: float, rtol: float) -> bool:
    return any(
        abs(_value(number) - value) <= rtol * abs(value) + _last_place(number)
        for number in parse(text).fractions.numbers
    )


def first_mismatch(old: Text, new: Text, rtol: float) -> str | None:
    """In words."""
    if len(old.numbers) != len(new.numbers):
        return f"{len(new.numbers)} numbers in place of {len(old.numbers)}"
    if old.numbers == new.numbers:
        return None
    sizes = [abs(_value(number)) for number in old.fractions.numbers]
    floor = _FLOOR + _SHARE_OF_NEIGHBOURS * min(max(filter(math.isfinite, sizes), default=0), 10)
    for place, (was, now) in enumerate(zip(old.numbers, new.numbers, strict=True)):
        allowed = 0.0
        if _is_fraction(was) or _is_fraction(now):
            allowed = rtol * abs(_value(was)) + floor + max(map(_last_place, (was, now)))
        if was != now and place not in old.unsteady and not abs(_value(was) - _value(now)) <= allowed:
            return f"{now} in place of {was}"
    return None
