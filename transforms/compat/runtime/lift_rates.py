"""Learning rate schedules in a section. Each gives the rate of the current run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from .basics import Tensor
from .lift_current import own_section, part_of_update
from .lift_state import assign_to, kept_tensor, step_counter
from .schedules import (
    CosineDecay,
    ExponentialDecay,
    InverseTimeDecay,
    NaturalExpDecay,
    NoamDecay,
    PiecewiseDecay,
    PolynomialDecay,
)


@own_section
def schedule_step(begin: int = 0) -> Tensor:
    return step_counter("@LR_DECAY_COUNTER@", begin).astype("float32")


def scheduled_rate(rate_at: Callable[[int], Any], begin: int = 0, kept_as: str | None = None) -> Tensor:
    """The rate of this run. 1.x checkpoints hold some rates, under the name `kept_as`."""
    with part_of_update():
        step = schedule_step(begin)
        rate = paddle.full([1], rate_at(int(step.item())) if paddle.in_dynamic_mode() else 0.0, "float32")
        return assign_to(rate, kept_tensor(kept_as, [1], 0.0)) if kept_as else rate


def as_number(rate: Any) -> Any:
    return rate.item() if paddle.is_tensor(rate) and paddle.in_dynamic_mode() else rate


@own_section
def piecewise_rate(boundaries: Any, values: Any) -> Tensor:
    return scheduled_rate(lambda step: PiecewiseDecay(boundaries, values, step)(), kept_as="learning_rate")


@own_section
def exponential_rate(
    learning_rate: Any, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Tensor:
    options = as_number(learning_rate), decay_steps, decay_rate, staircase
    return scheduled_rate(lambda step: ExponentialDecay(*options, step)())


@own_section
def natural_exp_rate(
    learning_rate: Any, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Tensor:
    options = as_number(learning_rate), decay_steps, decay_rate, staircase
    return scheduled_rate(lambda step: NaturalExpDecay(*options, step)())


@own_section
def inverse_time_rate(
    learning_rate: Any, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Tensor:
    options = as_number(learning_rate), decay_steps, decay_rate, staircase
    return scheduled_rate(lambda step: InverseTimeDecay(*options, step)())


@own_section
def polynomial_rate(
    learning_rate: Any,
    decay_steps: int,
    end_learning_rate: float = 0.0001,
    power: float = 1.0,
    cycle: bool = False,
) -> Tensor:
    options = as_number(learning_rate), decay_steps, end_learning_rate, power, cycle
    return scheduled_rate(lambda step: PolynomialDecay(*options, step)())


@own_section
def cosine_rate(learning_rate: Any, step_each_epoch: int, epochs: int) -> Tensor:
    return scheduled_rate(lambda step: CosineDecay(as_number(learning_rate), step_each_epoch, epochs, step)())


@own_section
def noam_rate(d_model: float, warmup_steps: int, learning_rate: Any = 1.0) -> Tensor:
    def rate_at(step: int) -> float:
        return step and NoamDecay(d_model, warmup_steps, step, learning_rate=as_number(learning_rate))()

    return scheduled_rate(rate_at, begin=1)


@own_section
def warmup_rate(learning_rate: Any, warmup_steps: int, start_lr: float, end_lr: float) -> Tensor:
    def rate_at(step: int) -> Any:
        is_over = step >= warmup_steps
        return as_number(learning_rate) if is_over else start_lr + (end_lr - start_lr) * step / warmup_steps

    return scheduled_rate(rate_at, kept_as="learning_rate_warmup")
