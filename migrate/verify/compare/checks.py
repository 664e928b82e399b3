"""Runs the checks in order, and detects runs whose agreement would prove nothing."""

from ..guard.child import Run
from ..probe.record import EVALUATION, Recording
from .comparison import Comparison
from .exports import check_exports
from .forward import Forward
from .gradients import check_gradients
from .matching import Matching
from .parameters import check_initializers, check_partners
from .printed import check_printed
from .rates import check_rates
from .updates import check_changes, check_membership, check_settings
from .written import check_files

_ENOUGH_STEPS = 3


def losses(recording: Recording) -> list[float | None]:
    """The last loss of each step that made an update, or None where it is not a number."""
    last = {tensor.step: tensor.values for tensor in recording.tensors if tensor.role == "loss"}
    found = (last.get(step) for step in range(recording.updates))
    return [
        float(loss.vector.mean()) if loss and loss.size and not loss.irregular else None for loss in found
    ]


def _lack_of_results(comparison: Comparison) -> str | None:
    """A script that only exports a model needs none, if the exports ran."""
    old, new = comparison.old, comparison.new
    exported = all(
        any(values.norm and not values.has_nan for export in side.exports for values in export.results or ())
        for side in (old, new)
    )
    if old.has_results or (exported and not old.optimizers):
        return None
    if old.parameters and not old.tensors:
        return "nothing was captured but the initializers: the old script never runs its model"
    return "nothing was captured: the old script neither trains nor reads a result from Paddle"


def _degenerate_results(recording: Recording) -> str | None:
    """Why the old side's results could agree with those of a wrong migration."""
    results = [t for t in recording.tensors if t.role in ("loss", "output") and t.step != EVALUATION]
    gradients = [values for step in recording.steps for values in step.gradients.values()]
    if not results:
        return None
    if any(t.values.has_nan or (t.role == "loss" and t.values.irregular) for t in results):
        return "the old script's results hold NaN or an infinite loss"
    if any(values.irregular for values in gradients):
        return "the old script's gradients hold NaN or infinity"
    if not any(tensor.values.norm for tensor in results):
        return "the old script's results are all zero"
    if recording.updates and not any(values.norm for values in gradients):
        return "the old script's gradients are all zero"
    return None


def _check_update_count(comparison: Comparison) -> None:
    old, new = comparison.old, comparison.new
    if old.updates == new.updates or new.crash or (old.is_unfinished and new.updates > old.updates):
        return
    together = [max(len(step.rates) for step in recording.steps) for recording in (old, new)]
    if min(together) and together[0] != together[1]:
        comparison.doubts.append("one side applies several optimizers in one run, and the other one by one")
        return
    stack = next(
        (optimizer.stack for optimizer in new.optimizers), new.tensors[-1].stack if new.tensors else ()
    )
    count = f"over {new.updates}" if new.stopped else str(new.updates)
    comparison.add_divergence(
        "update", stack, f"the new script makes {count} updates where the old one makes {old.updates}"
    )


def _check_ending(comparison: Comparison) -> None:
    """A new side that raises is reported as a failure."""
    old, new = comparison.old, comparison.new
    for in_old, in_new in zip(old.cuts, new.cuts, strict=False):
        if in_old.length and in_new.length and in_old.length != in_new.length:
            message = f"this loop has {in_new.length:,} rounds, and had {in_old.length:,}"
            comparison.add_divergence("ending", (in_new.site,), message)
    if new.stopped and not old.is_unfinished and old.updates == new.updates and new.work > 2 * old.work:
        comparison.add_divergence(
            "ending", new.tensors[-1].stack, "the new script goes on where the old one ends"
        )
    if comparison.both_finished and old.crash and old.crash.status != (new.crash and new.crash.status):
        where = comparison.locate_old(old.crash.stack)
        status = new.crash.status if new.crash else 0
        message = f"the script exits with status {status}, and did with {old.crash.status} at {where}"
        comparison.add_divergence("ending", new.crash.stack if new.crash else (), message)


def _check_draws(comparison: Comparison) -> None:
    """Draws of one size in one step get the same numbers, so a port that uses one twice would agree."""
    for (step, size), count in comparison.old.draws.items():
        if step < comparison.old.updates and 0 < (now := comparison.new.draws.get((step, size), 0)) < count:
            what = f"whether {count} random draws of step {step + 1} stay apart: the new script makes {now}"
            comparison.note_uncompared("draws", what, size)


def _check_tensors(comparison: Comparison) -> None:
    matching = Matching(comparison)
    comparison.matched = sum(map(matching.new.is_matched, matching.new.computed))
    Forward(comparison, matching).check()
    check_initializers(comparison)
    if reason := _degenerate_results(comparison.old):
        comparison.doubts.insert(0, reason)
    check_membership(comparison)
    if not comparison.doubts:
        check_gradients(comparison, matching)
    check_rates(comparison)
    check_settings(comparison)
    if not comparison.doubts and not comparison.found("gradient", "schedule"):
        check_changes(comparison, matching)
    # These were looked for only before the step at which the results part, so they may be its cause.
    causes = ("gradient", "statistics") if comparison.found("data", "forward") else ()
    comparison.divergences.sort(key=lambda found: (found.kind != "initializer", found.kind not in causes))


def run_checks(comparison: Comparison, old: Run, new: Run, control: Run | None) -> None:
    """`control` is a repeat of the old run."""
    check_partners(comparison)
    if comparison.divergences or comparison.doubts:
        return
    updates = comparison.old.updates, comparison.new.updates
    if updates[0] != updates[1] and not (comparison.old.is_unfinished or comparison.new.crash):
        comparison.divergence_step = min(updates)
    _check_update_count(comparison)
    if not comparison.doubts and not (comparison.divergences and comparison.divergence_step < _ENOUGH_STEPS):
        # A wrong result that ends the training early says more than the count does.
        counted, comparison.divergences = comparison.divergences, []
        _check_tensors(comparison)
        comparison.divergences += counted
    if not (comparison.divergences or comparison.doubts):
        _check_ending(comparison)
        _check_draws(comparison)
        check_printed(comparison, old, new, control)
        if comparison.both_finished:
            check_exports(comparison)
            check_files(comparison, old, new, control)
    if reason := _lack_of_results(comparison):
        comparison.doubts.insert(0, reason)
