"""Adam's epsilon, which 1.x takes as `epsilon / sqrt(1 - beta2^t)`."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from .session import Session
from .values import Array


def is_paddles_own(optimizer: Any) -> bool:
    """A subclass that works out its own update answers for its own epsilon."""
    return bool(type(optimizer)._append_optimize_op.__module__.startswith("paddle."))


def aligned_epsilon(
    session: Session, epsilon: float, beta2_power: float, gradient: Callable[[], Array]
) -> float:
    """The epsilon that makes 2.x Adam take the step of 1.x Adam. One that the script adapts stays."""
    recording = session.recording
    optimizers = session.reference.optimizers if session.reference and session.reference.version < "2" else []
    old = {settings.get("epsilon", 0) for optimizer in optimizers for settings in optimizer.settings.values()}
    if beta2_power >= 1 or not any(math.isclose(epsilon, other, rel_tol=1e-6) for other in old):
        return epsilon
    recording.aligned.add("adam")
    aligned = epsilon / math.sqrt(1 - beta2_power)
    if not recording.updates and epsilon:
        # Adam's first step is the rate times g / (|g| + epsilon).
        size = np.abs(gradient()).astype("float64")
        step, unaligned = size / (size + aligned), size / (size + epsilon)
        recording.adam_gap += float(np.square(unaligned - step).sum())
        recording.adam_step += float(np.square(unaligned).sum())
    return aligned
