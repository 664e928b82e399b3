"""Learning rates, at the steps that were run and far past them."""

from itertools import pairwise

from ..probe.record import Optimizer, Recording
from .comparison import Comparison

_TOLERANCE = 1e-4
# A float32 power drifts from a float64 one, by more with every step.
_FAR_TOLERANCE, _FAR_FLOOR = 1e-3, 1e-6
# So does a float32 cosine, by this share of its height for each step.
_CYCLE_DRIFT = 1e-7


def _paired_optimizers(comparison: Comparison) -> list[tuple[int, int]]:
    """Optimizers that update the same parameters, in the order of their first updates."""
    partner = {new: old for old, new in comparison.pairs}
    waiting, pairs = list(enumerate(comparison.old.optimizers)), []
    for new, in_new in enumerate(comparison.new.optimizers):
        updated = {partner.get(number) for number in in_new.settings}
        for entry in waiting:
            if updated & entry[1].settings.keys():
                waiting.remove(entry)
                pairs.append((entry[0], new))
                break
    return pairs


def _used_rates(recording: Recording, optimizer: int) -> list[float]:
    return [step.rates[optimizer] for step in recording.steps if optimizer in step.rates]


def _far_curve(optimizer: Optimizer, rates: list[float], by_epoch: bool) -> dict[int, float]:
    if optimizer.per_epoch and not by_epoch:
        return dict.fromkeys(optimizer.curve or (), rates[-1])
    is_set_by_script = not optimizer.schedule_stack and len(set(rates)) > 1
    return {} if is_set_by_script else optimizer.curve or {}


def _is_cyclic(curve: dict[int, float]) -> bool:
    """Whether the rate rises again after a fall, as a cosine does past its last epoch."""
    rises = [curve[b] > curve[a] for a, b in pairwise(sorted(curve)) if curve[a] != curve[b]]
    return (False, True) in pairwise(rises)


def _check_optimizer(comparison: Comparison, old: int, new: int) -> None:
    in_old, in_new = comparison.old.optimizers[old], comparison.new.optimizers[new]
    old_rates, new_rates = _used_rates(comparison.old, old), _used_rates(comparison.new, new)
    if not (old_rates and new_rates):
        return
    stack, rtol = in_new.schedule_stack or in_new.stack, comparison.tolerance.rtol
    for name, setting in in_new.plateau.items():
        if in_old.plateau.get(name, setting) != setting:
            comparison.add_divergence(
                "schedule", stack, f"the {name} is {setting}, and was {in_old.plateau[name]}"
            )
    # Only a scheduler that could be stepped at all is assumed to be stepped once an epoch.
    by_epoch = in_old.per_epoch and bool(in_old.unreached_steps)
    old_curve = _far_curve(in_old, old_rates, by_epoch)
    new_curve = _far_curve(in_new, new_rates, by_epoch and bool(in_new.unreached_steps))
    peak = max([*old_rates, *old_curve.values()])
    floor = _FAR_FLOOR * peak
    drift = _CYCLE_DRIFT * peak if _is_cyclic(old_curve) else 0.0
    points = [
        (f"at update {number}", was, now, (rtol or _TOLERANCE) * abs(was), False)
        for number, (was, now) in enumerate(zip(old_rates, new_rates, strict=False), 1)
    ]
    steps_ahead = old_curve.keys() & new_curve.keys() if len(old_rates) == len(new_rates) else set()
    for ahead in sorted(steps_ahead):
        when = f"after {ahead} epochs" if by_epoch else f"at update {len(old_rates) + ahead + 1}"
        allowed = max(rtol or 0, _FAR_TOLERANCE) * abs(old_curve[ahead]) + floor + drift * ahead
        points.append((when, old_curve[ahead], new_curve[ahead], allowed, True))
    if not (old_curve and new_curve) and (comparison.old.cuts or not comparison.both_finished):
        comparison.note_uncompared("rate", "later learning rates, which depend on the script or its data")

    for when, was, now, allowed, is_ahead in points:
        difference, agrees = abs(was - now) / (max(abs(was), abs(now), floor) or 1), abs(was - now) <= allowed
        if not agrees and is_ahead and not by_epoch and in_new.per_epoch and in_new.unreached_steps:
            comparison.doubts.append(
                f"the old rate changes {when}, and the new scheduler has not been stepped yet. It may be "
                f"at {comparison.locate_new(in_new.unreached_steps)}: run more steps than an epoch has"
            )
            return
        # Far ahead a rate may be nearly zero, and only its share of the highest rate means anything.
        shown = abs(was - now) / (peak or 1) if is_ahead and agrees else difference
        comparison.add_row("learning rate", in_new.kind, stack, (), shown, agrees)
        if not agrees:
            message = f"{when}, the learning rate is {now:.6g}, and was {was:.6g}"
            if in_new.per_epoch and not in_new.unreached_steps:
                message += ": the scheduler is never stepped"
            comparison.add_divergence("schedule", stack, message, difference)
            return


def check_rates(comparison: Comparison) -> None:
    for old, new in _paired_optimizers(comparison):
        _check_optimizer(comparison, old, new)
