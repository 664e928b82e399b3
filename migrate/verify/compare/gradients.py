"""Compares the gradients of each pair of parameters, step by step."""

from typing import NamedTuple

import numpy as np

from ..probe.record import Recording, Stack
from .comparison import GRADIENT, Comparison, distance, relative
from .flips import Flips
from .gradient_flow import stopped_on_one_side
from .matching import Matching

# Rounding, as a share of the step's largest gradient: all that a bias before batch norm ever gets.
_GRADIENT_FLOOR = 1e-6
# An input on the edge of a ReLU can move one step's gradient by a few percent, but not by this much.
GROSS_ERROR = 0.1
# Where nothing has flipped, this many tolerances are gross.
_GROSS_WITHOUT_FLIPS = 30
_MAY_FLIP = "rounding may have flipped a ReLU or a maximum"
_UNSTABLE = "the old gradients are themselves unstable"
# In a long run, a few such steps in a row come by chance.
_FIRST_STEPS, _LATER_STEPS = 5, 10


def _use_of(recording: Recording, parameter: int) -> Stack:
    uses = (tensor.stack for tensor in recording.tensors if parameter in tensor.parameters)
    return next(uses, recording.parameters[parameter].stack)


def _has_accumulated(comparison: Comparison, step: int, old: int, new: int) -> bool:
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
    is_applied = comparison.old.optimizer_of(old) or comparison.new.optimizer_of(new)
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
        is_consistent = is_long_enough and sum(other.is_miss for other in window) >= 0.8 * len(window)
        if gradient.is_miss and (gradient.is_gross or is_consistent):
            return gradient
    return None


def check_gradients(comparison: Comparison, matching: Matching) -> None:
    steps = [
        (number, (comparison.old.steps[number], comparison.new.steps[number])) for number in comparison.steps
    ]
    largest = [max((g.rms for g in step.gradients.values()), default=0.0) for step in comparison.old.steps]
    # As training converges, the terms of a gradient cancel, and their rounding stays.
    at_first = float(np.median(largest[:_FIRST_STEPS]))
    dead, occasional_misses = [step.dead_gradient for step in comparison.old.steps], 0
    flips, excused = Flips(matching), dict[str, float]()
    # From the loss backwards: the first gradient that is wrong is the one nearest to the fault.
    for old, new in reversed(comparison.pairs):
        seen = []
        for number, (old_step, new_step) in steps:
            in_old, in_new = old_step.gradients.get(old), new_step.gradients.get(new)
            if in_old and in_new and _takes_effect(comparison, number, old, new):
                floor = _GRADIENT_FLOOR * max(largest[number], at_first if number >= _FIRST_STEPS else 0.0)
                allowed = comparison.tolerance.allowed(in_old, GRADIENT, floor, ("gradient", number, old))
                gap, difference = distance(in_old, in_new), relative(in_old, in_new)
                if max(in_old.rms, in_new.rms) <= max(10 * floor, dead[number]):
                    continue
                is_gross = difference > GROSS_ERROR
                if gap > _GROSS_WITHOUT_FLIPS * comparison.tolerance.allowed(in_old, GRADIENT, floor):
                    flip = flips[number] if number in matching.rounded_steps else "no"
                    is_gross |= flip == "no" and gap > _GROSS_WITHOUT_FLIPS * allowed
                    if flip != "yes":
                        why = _MAY_FLIP if flip == "maybe" and gap > allowed else _UNSTABLE
                        excused[why] = max(excused.get(why, 0.0), difference)
                seen.append(_Gradient(number, difference, gap > allowed, is_gross))
        if not seen:
            continue
        fault = _first_fault(seen)
        occasional_misses += not fault and any(gradient.is_miss for gradient in seen)
        parameter, worst = comparison.new.parameters[new], max(gradient.difference for gradient in seen)
        comparison.add_row(
            "gradient", parameter.name, parameter.stack, parameter.start.shape, worst, not fault
        )
        if fault and not comparison.found("gradient"):
            number, difference, stack = fault.step, fault.difference, _use_of(comparison.new, new)
            message = f"at step {number + 1}, the gradient of {parameter.name} differs by {difference:.1e}"
            if _has_accumulated(comparison, number, old, new):
                stack = comparison.new.steps[number].backward_stack or stack
                message += ": it is added to the last one, which was not cleared"
            elif stop := stopped_on_one_side(comparison, matching):
                stack, message = stop[0], f"{message}: {stop[1]}"
            else:
                message += ". The forward values agree: the fault is on the way from this line to the loss"
            comparison.add_divergence("gradient", stack, message, difference)
            comparison.divergence_step = number
    for why, worst in excused.items():
        comparison.note_uncompared(why, f"gradients that are up to {worst:.1e} off, at steps where {why}")
    if occasional_misses and not comparison.found("gradient"):
        comparison.notes.append(
            f"{occasional_misses} gradients were outside the tolerance on a few steps only, "
            "as happens when rounding flips a ReLU or a maximum."
        )
