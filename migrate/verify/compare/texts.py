"""Texts as words and numbers, so that two can agree to within rounding."""

import math
import re
from dataclasses import dataclass

_NUMBER = re.compile(
    r"(?<![A-Za-z_\d.])(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?:nan|-?inf|True|False)\b)"
)
# Versions and addresses.
_NOT_NUMBERS = re.compile(r"\d+\.\d+\.\d+[\w.]*|0x[0-9a-f]+")
# A scalar prints as [0.5], array([0.5], dtype=float32) or np.float32(0.5), by version.
_WRAPPING = re.compile(r"\barray\b|\bdtype=\w+|\bnp\.\w+")
_WORD = re.compile(r"[^\W_]+|#")
_SHARE_OF_NEIGHBOURS, _FLOOR = 1e-5, 1e-6


@dataclass(frozen=True)
class Text:
    """In `words`, each run of numbers is one "#"."""

    words: tuple[str, ...]
    numbers: tuple[str, ...]

    @property
    def fractions(self) -> "Text":
        return Text(self.words, tuple(number for number in self.numbers if _is_fraction(number)))


def parse(text: str) -> Text:
    text = _WRAPPING.sub(" ", _NOT_NUMBERS.sub(" ", text))
    found = _WORD.findall(_NUMBER.sub(" # ", text))
    words = [word for word, before in zip(found, ["", *found], strict=False) if (word, before) != ("#", "#")]
    return Text(tuple(words), tuple(_NUMBER.findall(text)))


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


def first_mismatch(old: Text, new: Text, control: Text | None, rtol: float) -> str | None:
    """In words. A number that changes in the `control`, a repeat of the old run, is a time or the like."""
    if control and len(control.numbers) != len(old.numbers):
        return None
    if len(old.numbers) != len(new.numbers):
        return f"{len(new.numbers)} numbers in place of {len(old.numbers)}"
    if old.numbers == new.numbers:
        return None
    sizes = [abs(_value(number)) for number in old.fractions.numbers]
    floor = _FLOOR + _SHARE_OF_NEIGHBOURS * min(max(filter(math.isfinite, sizes), default=0), 10)
    for was, now, again in zip(old.numbers, new.numbers, (control or old).numbers, strict=True):
        allowed = 0.0
        if _is_fraction(was) or _is_fraction(now):
            allowed = rtol * abs(_value(was)) + floor + max(map(_last_place, (was, now)))
        if was == again != now and not abs(_value(was) - _value(now)) <= allowed:
            return f"{now} in place of {was}"
    return None
