"""Gradients, updates, running statistics, and the optimizers' own settings."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..probe.record import RATE_FACTOR, Optimizer, Recording, Stack, Step
from ..probe.values import Values
from .flips import Flips
from .flow import stopped_on_one_side
from .matching import Matching
from .state import GRADIENT, UPDATE, Comparison, distance, relative

# Rounding, as a share of the step's largest gradient: all that a bias before batch norm ever gets.
_GRADIENT_FLOOR = 1e-6
# An input on the edge of a ReLU can move one step's gradient by a few percent, but not by this much.
_GROSS = 0.1
# Where nothing has flipped, this many tolerances are gross.
_GROSS_WITHOUT_FLIPS = 30
_MAY_FLIP, _UNSTEADY = "rounding may have tipped a maximum or the like", "the old side's own are unsteady"
# In a long run, a few such steps in a row come by chance.
_FIRST_STEPS, _LATER_STEPS = 5, 10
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


def optimizer_of(recording: Recording, parameter: int) -> Optimizer | None:
    return next((optimizer for optimizer in recording.optimizers if parameter in optimizer.settings), None)


def update_tolerance(settings: dict[str, Any]) -> float:
    return _UPDATE_UNDER_NORM_CLIPPING if "norm" in str(settings.get("gradient clipping")) else UPDATE


def _use_of(recording: Recording, parameter: int) -> Stack:
    uses = (tensor.stack for tensor in recording.tensors if parameter in tensor.parameters)
    return next(uses, recording.parameters[parameter].stack)


def _has_piled_up(comparison: Comparison, step: int, old: int, new: int) -> bool:
    """Whether the new gradient is the old one plus what an earlier backward pass left behind."""
    now = comparison.old.steps[step].gradients.get(old), comparison.new.steps[step].gradients.get(new)
    left = comparison.new.steps[step - 1].gradients.get(new) if step else None
    if not (now[0] and now[1] and left):
        return False
    return bool(np.linalg.norm(now[1].vector - now[0].vector - left.vector) < 1e-2 * left.norm)


def _takes_effect(comparison: Comparison, step: int, old: int, new: int) -> bool:
    """In a GAN, one network's backward pass leaves gradients on the other that nothing applies."""
    if not comparison.old.updates:
        return True
    is_applied = optimizer_of(comparison.old, old) or optimizer_of(comparison.new, new)
    return bool(is_applied) and (
        old in comparison.old.steps[step].changes or new in comparison.new.steps[step].changes
    )


class _Gradient(NamedTuple):
    """How one parameter's two gradients compare at one step."""

    step: int
    difference: float
    is_miss: bool
    is_gross: bool


def _first_fault(seen: list[_Gradient]) -> _Gradient | None:
    """The first miss that is gross, or that 4 in 5 of the next steps share."""
    for start, gradient in enumerate(seen):
        window = seen[:_FIRST_STEPS] if start < _FIRST_STEPS else seen[start : start + _LATER_STEPS]
        is_long_enough = start < _FIRST_STEPS or len(window) >= _FIRST_STEPS
        is_steady = is_long_enough and sum(other.is_miss for other in window) >= 0.8 * len(window)
        if gradient.is_miss and (gradient.is_gross or is_steady):
            return gradient
    return None


def check_gradients(comparison: Comparison, matching: Matching) -> None:
    steps = [
        (number, (comparison.old.steps[number], comparison.new.steps[number])) for number in comparison.steps
    ]
    largest = [max((g.rms for g in step.gradients.values()), default=0.0) for step in comparison.old.steps]
    # As training converges, the terms of a gradient cancel, and their rounding stays.
    at_first = float(np.median(largest[:_FIRST_STEPS]))
    dead, wavering = [step.dead_gradient for step in comparison.old.steps], 0
    flips, excused = Flips(matching), dict[str, float]()
    # From the loss backwards: the first gradient that is wrong is the one nearest to the fault.
    for old, new in reversed(comparison.pairs):
        seen = []
        for number, (old_step, new_step) in steps:
            ours, theirs = old_step.gradients.get(old), new_step.gradients.get(new)
            if ours and theirs and _takes_effect(comparison, number, old, new):
                floor = _GRADIENT_FLOOR * max(largest[number], at_first if number >= _FIRST_STEPS else 0.0)
                allowed = comparison.tolerance.allowed(ours, GRADIENT, floor, ("gradient", number, old))
                gap, difference = distance(ours, theirs), relative(ours, theirs)
                if max(ours.rms, theirs.rms) <= max(10 * floor, dead[number]):
                    continue
                is_gross = difference > _GROSS
                if gap > _GROSS_WITHOUT_FLIPS * comparison.tolerance.allowed(ours, GRADIENT, floor):
                    flip = flips[number] if number in matching.rounded_steps else "no"
                    is_gross |= flip == "no" and gap > _GROSS_WITHOUT_FLIPS * allowed
                    if flip != "yes":
                        why = _MAY_FLIP if flip == "maybe" and gap > allowed else _UNSTEADY
                        excused[why] = max(excused.get(why, 0.0), difference)
                seen.append(_Gradient(number, difference, gap > allowed, is_gross))
        if not seen:
            continue
        fault = _first_fault(seen)
        wavering += not fault and any(gradient.is_miss for gradient in seen)
        parameter, worst = comparison.new.parameters[new], max(gradient.difference for gradient in seen)
        comparison.row("gradient", parameter.name, parameter.stack, parameter.start.shape, worst, not fault)
        if fault and not comparison.found("gradient"):
            number, difference, stack = fault.step, fault.difference, _use_of(comparison.new, new)
            message = f"at step {number + 1}, the gradient of {parameter.name} differs by {difference:.1e}"
            if _has_piled_up(comparison, number, old, new):
                stack = comparison.new.steps[number].backward_stack or stack
                message += ": it is added to the last one, which was not cleared"
            elif stop := stopped_on_one_side(comparison, matching):
                stack, message = stop[0], f"{message}: {stop[1]}"
            else:
                message += ". The forward values agree: the fault is on the way from this line to the loss"
            comparison.diverge("gradient", stack, message, difference)
            comparison.horizon = number
    for why, worst in excused.items():
        comparison.leave_out(why, f"gradients that are up to {worst:.1e} off, at steps where {why}")
    if wavering and not comparison.found("gradient"):
        comparison.notes.append(
            f"{wavering} gradients were outside the tolerance on a few steps only, "
            "as happens when rounding flips a ReLU or a maximum."
        )


def _gradients_agree(old_step: Step, new_step: Step, old: int, new: int) -> bool:
    """A sparse gradient cannot be levelled, so its noise reaches the update."""
    pair = _both(old_step.gradients.get(old), new_step.gradients.get(new))
    return (
        not pair or relative(*pair) < GRADIENT or relative(*pair) > _GROSS or old in old_step.kept_gradients
    )


def check_changes(comparison: Comparison, matching: Matching) -> None:
    count = min(comparison.old.updates, comparison.new.updates)
    # After the last update, batch norm or the script itself may still change parameters.
    for number in comparison.steps[: count + comparison.is_whole]:
        old_step, new_step = comparison.old.steps[number], comparison.new.steps[number]
        for old, new in comparison.pairs:
            pair = _both(old_step.changes.get(old), new_step.changes.get(new))
            if not pair or not _gradients_agree(old_step, new_step, old, new):
                continue
            parameter = comparison.new.parameters[new]
            optimizers = optimizer_of(comparison.old, old), optimizer_of(comparison.new, new)
            kind = "update" if any(optimizers) or parameter.trainable else "statistics"
            weight = old_step.weight_norms.get(old) or new_step.weight_norms.get(new, 0.0)
            floor = _FLOAT32_ROUNDING * (weight / max(pair[0].size, 1) ** 0.5 + (kind == "statistics"))
            share = update_tolerance(optimizers[0].settings[old] if optimizers[0] else {})
            agrees = distance(*pair) <= comparison.tolerance.allowed(
                pair[0], share, floor, (kind, number, old)
            )
            difference = relative(*pair)
            if pair[0].rms > 100 * floor or not agrees:
                comparison.row(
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
            comparison.diverge(kind, stack, message, difference)


def check_membership(comparison: Comparison) -> None:
    """A parameter that the optimizer was not given also keeps its gradient, which would get the blame."""
    for old, new in comparison.pairs:
        ours, theirs = comparison.old.steps, comparison.new.steps
        is_left_out = optimizer_of(comparison.old, old) and not optimizer_of(comparison.new, new)
        moves = any(old in step.changes for step in ours) and not any(new in step.changes for step in theirs)
        gradients = (step.gradients[new].norm for step in theirs if new in step.gradients)
        if is_left_out and moves and any(gradients) and len(comparison.new.optimizers) == 1:
            message = (
                f"{comparison.new.parameters[new].name} has a gradient, and this optimizer leaves it out"
            )
            comparison.diverge("update", comparison.new.optimizers[0].stack, message)


def check_settings(comparison: Comparison) -> None:
    """A small decay, or a clipping bound that is never reached, leaves no trace in the updates."""
    for old, new in comparison.pairs:
        ours, theirs = optimizer_of(comparison.old, old), optimizer_of(comparison.new, new)
        if not (ours and theirs and ours.kind == theirs.kind):
            continue
        if ours.settings[old][RATE_FACTOR] == theirs.settings[new][RATE_FACTOR] == 0:
            continue
        for name, was in ours.settings[old].items():
            now = theirs.settings[new].get(name)
            if was is None or now is None:
                continue
            if was == now or (isinstance(was, float) and math.isclose(was, now, rel_tol=1e-6)):
                continue
            beta2 = ours.settings[old].get("beta2", 0.0)
            if name == "epsilon" and beta2 < 1 and was < now <= 1.001 * was / math.sqrt(1 - beta2):
                continue  # The script aligns Adam's epsilon itself, and the updates show how well.
            difference = abs(was - now) / max(abs(was), abs(now)) if isinstance(was, float) else None
            parameter = comparison.new.parameters[new]
            is_shared = all(settings.get(name) == now for settings in theirs.settings.values())
            was_shared = all(settings.get(name) == was for settings in ours.settings.values())
            subject = theirs.kind if is_shared and was_shared else parameter.name
            stack = theirs.stack if is_shared and was_shared else parameter.stack
            comparison.diverge(
                "update", stack, f"the {name} of {subject} is {now}, and was {was}", difference
            )
