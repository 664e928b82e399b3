"""Means of the parameters over their recent steps."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import paddle

from .basics import Tensor
from .lift_current import current_run, current_weights, main_program, own_section
from .lift_once import once
from .lift_state import assign_to, kept_tensor, step_counter
from .lift_values import overwrite


class AveragedWeights:
    """Puts means in the place of the parameters for a while. A subclass works them out in `_means`."""

    backups: dict[str, Any]

    def _means(self, tensor: Any) -> dict[str, Any]:
        raise NotImplementedError

    @contextlib.contextmanager
    def apply(self, executor: Any = None, need_restore: bool = True) -> Iterator[None]:
        tensor = current_weights().tensor
        means = self._means(tensor)
        self.backups = {name: tensor(name).numpy() for name in means}
        for name, values in means.items():
            overwrite(tensor(name), values)
        try:
            yield
        finally:
            if need_restore:
                self.restore()

    def restore(self, executor: Any = None) -> None:
        for name, values in self.backups.items():
            overwrite(current_weights().tensor(name), values)


class MovingAverage(AveragedWeights):
    """An exponential moving average of the parameters. `update` goes into the program, after `minimize`."""

    def __init__(self, decay: float = 0.999, thres_steps: Tensor = None, name: str | None = None) -> None:
        self.decay, self.thres_steps, self.name = decay, thres_steps, name or ""
        program, generate = main_program(), paddle.utils.unique_name.generate
        parameters = [p.name for p in program.all_parameters() if p.do_model_average is not False]
        self.averages = once(lambda: {p: generate(f"{self.name}{p}_ema") for p in parameters})

    @own_section
    def update(self) -> None:
        run, decay = current_run(), self.decay
        if self.thres_steps is not None:
            steps = self.thres_steps.item()
            decay = min(decay, (steps + 1) / (steps + 10))
        assign_to(paddle.full([1], decay), kept_tensor("scheduled_ema_decay_rate", [1], self.decay))
        step_counter("@EMA_STEP_COUNTER@")
        for name, average_name in self.averages.items():
            parameter = run.weights.tensor(name).detach()
            average = kept_tensor(average_name, parameter.shape, 0.0, parameter.dtype)
            if run.updates:
                assign_to(average * decay + parameter * (1 - decay), average)

    def _means(self, tensor: Any) -> dict[str, Any]:
        share = 1 - tensor("scheduled_ema_decay_rate").item() ** tensor("@EMA_STEP_COUNTER@").item()
        return {name: tensor(own).numpy() / (share or 1) for name, own in self.averages.items()}


class WindowAverage(AveragedWeights):
    """Adds the parameters up at each step of the program, in the sums that 1.x checkpoints hold."""

    SUMS = ("sum_1", "sum_2", "sum_3")
    COUNTS = ("num_accumulates", "old_num_accumulates", "num_updates")
    STEPS_IN_FIRST_SUM = 16384  # A longer one would lose digits.

    def __init__(
        self,
        average_window_rate: float,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        regularization: Any = None,
        name: str | None = None,
    ) -> None:
        self.rate, self.shortest, self.longest = average_window_rate, min_average_window, max_average_window
        chosen = [p.name for p in main_program().all_parameters() if p.do_model_average is not False]
        slots, generate = self.SUMS + self.COUNTS, paddle.utils.unique_name.generate
        self.names = once(lambda: {p: [generate(f"{p}_{slot}") for slot in slots] for p in chosen})
        self._add_up()

    @own_section
    def _add_up(self) -> None:
        run = current_run()
        for name, kept in self.names.items():
            parameter = run.weights.tensor(name)
            state = [kept_tensor(own, parameter.shape, 0.0, parameter.dtype) for own in kept[:3]]
            state += [kept_tensor(own, [1], 0, "int64") for own in kept[3:]]
            run.weights.moments.update(kept)
            if run.updates:
                for tensor, value in zip(state, self._after_a_step(parameter.numpy(), *map(np.array, state))):
                    overwrite(tensor, value)

    def _after_a_step(self, value: Any, *state: Any) -> list[Any]:
        recent, earlier, old, count, old_count, updates = state
        recent, count, updates = recent + value, count + 1, updates + 1
        if updates % self.STEPS_IN_FIRST_SUM == 0:
            recent, earlier = 0 * recent, earlier + recent
        if count >= max(self.shortest, min(self.longest, int(updates[0] * self.rate))):
            return [0 * recent, 0 * recent, recent + earlier, 0 * count, count, updates]
        return [recent, earlier, old, count, old_count, updates]

    def _means(self, tensor: Any) -> dict[str, Any]:
        states = {name: [tensor(own).numpy() for own in kept] for name, kept in self.names.items()}
        return {name: sum(state[:3]) / int(np.sum(state[3:5])) for name, state in states.items()}
