"""Finds sizes of zeros that a network accepts, by changing those that its errors point to."""

from __future__ import annotations

import itertools
import math
import re
import sys
import traceback
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, NamedTuple

import paddle

from .basics import Tensor

EXAMPLE_SIDE = 256
SIZE_ERRORS = (ValueError, RuntimeError, IndexError, AssertionError)


class Input:
    """The name, shape and type of one input of a model. A size that may vary is -1."""

    def __init__(self, name: str, shape: Any, dtype: Any = "float32") -> None:
        self.name, self.dtype = name, dtype
        self.shape = tuple(-1 if size is None else size for size in shape)


def example_input(shape: Any, dtype: Any = "float32", batch_size: int = 2) -> Tensor:
    """Zeros to build a model with. A size that may vary gets a value that most networks accept."""
    usual = [batch_size] + [EXAMPLE_SIDE if len(shape) == 4 else 32] * len(shape)
    return paddle.zeros(
        [usual[i] if size is None or size < 0 else size for i, size in enumerate(shape)], dtype
    )


class Guess(NamedTuple):
    """The batch size of the zeros, and the shapes of the inputs that do not have the usual ones."""

    rows: int
    shapes: dict[Any, list[int]]


class Failure(NamedTuple):
    """`progress` is the number of calls that the owner's code had made, and then the place in each frame."""

    guess: Guess
    error: Exception
    progress: list[int]


class SizeSearch:
    """Scales open sizes so that two numbers of an error agree, and keeps what takes the network further.

    `attempt(guess)` runs it, and adds the shape of each input to the guess. `declared()` gives the shapes
    of the inputs, with -1 for an open size.
    """

    def __init__(self, attempt: Callable[[Guess], Any], declared: Callable[[], dict[Any, Any]]) -> None:
        self.attempt, self.declared = attempt, declared
        self.result: Any = None
        self.furthest: Any = None
        self.attempts_left = 300

    def succeeds(self, guesses: Iterable[Guess]) -> bool:
        starts: list[Failure] = []
        for guess in guesses:
            if (failure := self._try(guess)) is None:
                return True
            if failure is self.furthest:
                starts.append(failure)
        return any(map(self._mends, starts))

    def _try(self, guess: Guess) -> Failure | None:
        calls, is_free = 0, sys.getprofile() is None

        def count(frame: Any, event: str, _: Any) -> None:
            """The calls from modules that import Paddle, and are not its own, show how far a network got."""
            nonlocal calls
            caller = frame.f_back.f_globals if event == "call" else {}
            if "paddle" in caller and caller is not globals():
                calls += not caller["__name__"].startswith("paddle.")

        self.attempts_left -= 1
        if is_free:
            sys.setprofile(count)
        try:
            self.result = self.attempt(guess)
            return None
        except NotImplementedError:  # No other size would help.
            raise
        except SIZE_ERRORS as error:
            places = [frame.f_lasti for frame, _ in traceback.walk_tb(error.__traceback__)]
            failure = Failure(guess, error, [calls, *places])
            if self.furthest is None or failure.progress > self.furthest.progress:
                self.furthest = failure
            return failure
        finally:
            if is_free:
                sys.setprofile(None)

    def _mends(self, failure: Failure) -> bool:
        """A group is given up once it leaves the error as it was, or has three times failed sooner."""
        groups = self._groups(failure.guess)
        setbacks = dict.fromkeys(groups, 0)
        numbers = {int(word) for word in re.findall(r"(?<![\w.])(?<!cc:|\.h:)[1-9]\d*", str(failure.error))}
        factors = {Fraction(a, b) for a in numbers for b in (1, *numbers) if a != b}
        simplest_first = sorted(factors, key=lambda factor: (factor.numerator * factor.denominator, -factor))
        for factor, group in itertools.product(simplest_first, groups):
            is_worth_it = setbacks[group] < 3 and self.attempts_left > 0
            if is_worth_it and (guess := scaled(failure.guess, group, factor)):
                other = self._try(guess)
                if other is None or (other.progress > failure.progress and self._mends(other)):
                    return True
                is_unrelated = str(other.error) == str(failure.error)
                setbacks[group] += 3 if is_unrelated else other.progress < failure.progress
        return False

    def open_sizes(self, guess: Guess) -> dict[tuple[Any, int], int]:
        """By input and axis."""
        declared = self.declared()
        return {(n, a): s for n in guess.shapes for a, s in enumerate(guess.shapes[n]) if declared[n][a] < 0}

    def _groups(self, guess: Guess) -> list[tuple[Any, ...]]:
        """The open sizes that may change together: equal lengths, each alone, inputs alike, and the batch."""
        declared, sizes = self.declared(), self.open_sizes(guess)
        equal = [tuple(p for p in sizes if p[1] and sizes[p] == size) for size in sizes.values()]
        alike = [tuple(p for p in sizes if (declared[p[0]], p[1]) == (declared[n], a)) for n, a in sizes]
        batch = ("rows", *(place for place in sizes if place[1] == 0))
        return [*dict.fromkeys(filter(None, [*equal, *((place,) for place in sizes), *alike, batch]))]


def scaled(guess: Guess, group: Any, factor: Fraction) -> Guess | None:
    """The guess with the group's sizes multiplied, if they stay whole and small enough to compute with."""
    rows, shapes = guess.rows * factor ** ("rows" in group), {}
    for name, old in guess.shapes.items():
        new = [size * factor ** ((name, axis) in group) for axis, size in enumerate(old)]
        is_long = any(size > max(before, 1024) for size, before in zip(new, old))
        if any(size % 1 for size in new) or (is_long and math.prod(new) > 2**17):
            return None
        shapes[name] = list(map(int, new))
    return None if rows % 1 or rows > 1024 else Guess(int(rows), shapes)
