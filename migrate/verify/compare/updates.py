"""Compares weight updates, running statistics and the optimizers' settings."""

import math
from typing import Any

from ..probe.record import RATE_FACTOR, Step
from ..probe.values import Values
from .comparison import GRADIENT, UPDATE, Comparison, distance, relative
from .gradient_flow import stopped_on_one_side
from .gradients import GROSS_ERROR
from .matching import Matching

_FLOAT32_ROUNDING = 1e-7
# 1.8.5 adds up a norm in float32, one square at a time: for two million of them it is 4e-4 off.
_UPDATE_UNDER_NORM_CLIPPING = 2e-3


def _zeros_like(values: Values) -> Values:
    return Values(values.shape, values.dtype, bytes(len(values.data)))


def _both(old: Values | None, new: Values | None) -> tuple[Values, Values] | None:
    """A missing gradient or change is a zero one."""
    if known := old or new:
        return old or _zeros_like(known), new or _zeros_like(known)
    return None


def update_tolerance(settings: dict[str, Any]) -> float:
    return _UPDATE_UNDER_NORM_CLIPPING if "norm" in str(settings.get("gradient clipping")) else UPDATE


def _gradients_agree(old_step: Step, new_step: Step, old: int, new: int) -> bool:
    """A sparse gradient cannot be copied from the old side, so its noise reaches the update."""
    pair = _both(old_step.gradients.get(old), new_step.gradients.get(new))
    return (
        not pair
        or relative(*pair) < GRADIENT
        or relative(*pair) > GROSS_ERROR
        or old in old_step.kept_gradients
    )


def check_changes(comparison: Comparison, matching: Matching) -> None:
    count = min(comparison.old.updates, comparison.new.updates)
    # After the last update, batch norm or the script itself may still change parameters.
    for number in comparison.steps[: count + comparison.both_finished]:
        old_step, new_step = comparison.old.steps[number], comparison.new.steps[number]
        for old, new in comparison.pairs:
            pair = _both(old_step.changes.get(old), new_step.changes.get(new))
            if not pair or not _gradients_agree(old_step, new_step, old, new):
                continue
            parameter = comparison.new.parameters[new]
            optimizers = comparison.old.optimizer_of(old), comparison.new.optimizer_of(new)
            kind = "update" if any(optimizers) or parameter.trainable else "statistics"
            weight = old_step.weight_norms.get(old) or new_step.weight_norms.get(new, 0.0)
            floor = _FLOAT32_ROUNDING * (weight / max(pair[0].size, 1) ** 0.5 + (kind == "statistics"))
            share = update_tolerance(optimizers[0].settings[old] if optimizers[0] else {})
            agrees = distance(*pair) <= comparison.tolerance.allowed(
                pair[0], share, floor, (kind, number, old)
            )
            difference = relative(*pair)
            if pair[0].rms > 100 * floor or not agrees:
                comparison.add_row(
                    kind, parameter.name, parameter.stack, parameter.start.shape, difference, agrees
                )
            if agrees or comparison.found(kind):
                continue
            stack = optimizers[1].stack if optimizers[1] else parameter.stack
            what = "update of" if kind == "update" else "running statistic"
            message = f"at step {number + 1}, the {what} {parameter.name} differs by {difference:.1e}"
            if not (old in old_step.changes and new in new_step.changes):
                side = "old" if old in old_step.changes else "new"
                message = f"at step {number + 1}, {parameter.name} changes on the {side} side only"
                stack = parameter.stack if any(n in new_step.changes for _, n in comparison.pairs) else stack
                has_gradient = old in old_step.gradients, new in new_step.gradients
                if len(set(has_gradient)) > 1 and (stop := stopped_on_one_side(comparison, matching)):
                    stack, message = stop[0], f"{message}: {stop[1]}"
            comparison.add_divergence(kind, stack, message, difference)


def check_membership(comparison: Comparison) -> None:
    """A parameter that the optimizer was not given also keeps its gradient, which would get the blame."""
    for old, new in comparison.pairs:
        in_old, in_new = comparison.old.steps, comparison.new.steps
        is_left_out = comparison.old.optimizer_of(old) and not comparison.new.optimizer_of(new)
        moves = any(old in step.changes for step in in_old) and not any(
            new in step.changes for step in in_new
        )
        gradients = (step.gradients[new].norm for step in in_new if new in step.gradients)
        if is_left_out and moves and any(gradients) and len(comparison.new.optimizers) == 1:
            message = (
                f"{comparison.new.parameters[new].name} has a gradient, and this optimizer leaves it out"
            )
            comparison.add_divergence("update", comparison.new.optimizers[0].stack, message)


def check_settings(comparison: Comparison) -> None:
    """A small decay, or a clipping bound that is never reached, leaves no trace in the updates."""
    for old, new in comparison.pairs:
        in_old, in_new = comparison.old.optimizer_of(old), comparison.new.optimizer_of(new)
        if not (in_old and in_new and in_old.kind == in_new.kind):
            continue
        if in_old.settings[old][RATE_FACTOR] == in_new.settings[new][RATE_FACTOR] == 0:
            continue
        for name, was in in_old.settings[old].items():
            now = in_new.settings[new].get(name)
            if was is None or now is None:
                continue
            if was == now or (isinstance(was, float) and math.isclose(was, now, rel_tol=1e-6)):
                continue
            beta2 = in_old.settings[old].get("beta2", 0.0)
            if name == "epsilon" and beta2 < 1 and was < now <= 1.001 * was / math.sqrt(1 - beta2):
                continue  # The script aligns Adam's epsilon itself, and the updates show how well.
            difference = abs(was - now) / max(abs(was), abs(now)) if isinstance(was, float) else None
            parameter = comparison.new.parameters[new]
            is_shared = all(settings.get(name) == now for settings in in_new.settings.values())
            was_shared = all(settings.get(name) == was for settings in in_old.settings.values())
            subject = in_new.kind if is_shared and was_shared else parameter.name
            stack = in_new.stack if is_shared and was_shared else parameter.stack
            comparison.add_divergence(
                "update", stack, f"the {name} of {subject} is {now}, and was {was}", difference
            )
