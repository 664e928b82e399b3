"""Random numbers that are the same on both sides, whose own generators never agree."""

from __future__ import annotations

import gc
import itertools
import random
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from typing import Any, Callable, NamedTuple

import numpy as np
import paddle

from .frames import is_users
from .record import Job, Recording
from .runtime import IS_OLD, intercept
from .values import Array, sample

# Operator, kind of draw, and the attributes that hold its two numbers.
DISTRIBUTIONS = {
    "uniform_random": ("uniform", "min", "max"),
    "uniform_random_batch_size_like": ("uniform", "min", "max"),
    "gaussian_random": ("normal", "mean", "std"),
    "gaussian_random_batch_size_like": ("normal", "mean", "std"),
    "truncated_gaussian_random": ("truncated normal", "mean", "std"),
    "randint": ("integers", "low", "high"),
    "randperm": ("permutation", "n", "n"),
}
_SAMPLE = 33


def _generator(*key: int) -> Any:
    return np.random.Generator(np.random.PCG64(key))


class Draw(NamedTuple):
    """`key` seeds it, and `distribution` is its kind with that kind's two numbers."""

    key: tuple[int, ...]
    distribution: tuple[str, float, float]

    def values(self, like: Array) -> Array:
        generator, size, (kind, first, second) = _generator(*self.key), like.size, self.distribution
        if kind == "permutation":
            flat = generator.permutation(size)
        elif kind == "integers":
            flat = np.floor(generator.random(size) * (second - first)) + first
        elif kind == "uniform":
            flat = generator.random(size, "float32") * np.float32(second - first) + np.float32(first)
        else:
            flat = generator.standard_normal(size, "float32")
            while kind == "truncated normal" and (outside := np.abs(flat) > 2).any():
                flat[outside] = generator.standard_normal(int(outside.sum()), "float32")
            flat = flat * np.float32(second) + np.float32(first)
        return flat.astype(like.dtype).reshape(like.shape)


class Draws:
    """Each side applies its own bounds and rates to the shared numbers, so a wrong one still shows."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._initial_draws: Counter[int] = Counter()
        self._history: dict[int, list[tuple[Array, Draw]]] = defaultdict(list)

    def draw(
        self, kind: str, first: float, second: float, like: Array, initial: bool, ahead: int = 0
    ) -> Array:
        """An initial draw that is made out of turn takes the numbers of the one that is so far `ahead`."""
        size = like.size
        if initial:
            self._initial_draws[size] += 1
            key = 1, size, self._initial_draws[size] + ahead
        else:
            # No counter here: the two sides may reach their random operators in another order.
            key = 2, size, self._recording.updates
            self._recording.aligned.add("random")
            counts, place = self._recording.draws, (self._recording.updates, size)
            counts[place] = counts.get(place, 0) + 1
        draw = Draw(key, (kind, float(first), float(second)))
        drawn = draw.values(like)
        if (size and drawn.min() != drawn.max()) or size == 1:
            self._history[size].append((sample(drawn, _SAMPLE), draw))
        return drawn

    def columns(self, chances: Array, low: float, high: float) -> Array:
        """What `sampling_id` picks in each row, by the uniform draw that its helper makes."""
        drawn = self.draw("uniform", low, high, chances[:, :1], initial=False)
        return (np.cumsum(chances, 1)[:, :-1] <= drawn).sum(1).astype("int64")

    def origin(self, array: Array) -> Draw | None:
        """The draw that most of `array` comes from. An embedding may have had some rows set."""
        seen = sample(array, _SAMPLE)
        return next(
            (d for drawn, d in reversed(self._history[array.size]) if (drawn == seen).mean() > 0.4), None
        )

    def dropout(self, like: Array, rate: float, mode: str) -> tuple[Array, float]:
        """Which elements stay, and the factor on those."""
        self._recording.aligned.add("dropout")
        chance = _generator(3, like.size, self._recording.updates).random(like.size, "float32")
        upscaled = mode == "upscale_in_train" and rate < 1
        return (chance >= np.float32(rate)).reshape(like.shape), 1 / (1 - rate) if upscaled else 1.0


def _wait_for_readers() -> None:
    """Until the other threads have filled their queues, and use no more time."""
    idle = 0
    for _ in range(500 if threading.active_count() > 1 else 0):
        before = time.process_time()
        time.sleep(0.02)
        idle = idle + 1 if time.process_time() - before < 0.002 else 0
        if idle == 3:
            return


def reseed(seed: int) -> None:
    """After a loop is cut: each side's reader has drawn ahead, by the length of its own queue."""
    _wait_for_readers()
    for found in gc.get_objects():
        if type(found) in (random.Random, np.random.RandomState):
            found.seed(seed)


def seed_data(job: Job, recording: Recording) -> None:
    """Seed what data pipelines draw from, and note whether they shuffle."""
    random.seed(job.seed)
    np.random.seed(job.seed)
    # Where RandomState(), default_rng() and seed(None) get their entropy.
    np.random.bit_generator.randbits = random.Random(job.seed).getrandbits  # type: ignore[attr-defined]

    def shuffling(in_order: Callable[..., Any]) -> Callable[..., Any]:
        def hook(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            recording.shuffles = True
            return (in_order if job.keep_order else original)(*args, **kwargs)

        return hook

    def on_names(original: Any) -> Any:
        frame = sys._getframe(2)
        while frame.f_back and frame.f_globals is vars(tempfile):
            frame = frame.f_back
        return names if is_users(frame.f_code.co_filename) else original()

    names = map("n{:07}".format, itertools.count())
    intercept(tempfile, "_get_candidate_names", on_names)
    intercept(random, "shuffle", shuffling(lambda x: None))
    intercept(np.random, "shuffle", shuffling(lambda x: None))
    intercept(np.random, "permutation", shuffling(lambda x: np.array(x) if np.ndim(x) else np.arange(x)))
    if not IS_OLD:
        intercept(paddle.io.RandomSampler, "__iter__", shuffling(lambda sampler: iter(range(len(sampler)))))
