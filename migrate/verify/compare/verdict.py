"""Runs the checks in order, and asks whether their agreement means anything."""

from ..probe.record import EVALUATION, Recording
from .forward import Forward
from .matching import Matching
from .parameters import check_initializers, unpaired
from .rates import check_rates
from .state import Comparison
from .training import check_changes, check_gradients, check_membership, check_settings


def losses(recording: Recording) -> list[float | None]:
    """The last loss of each step that made an update, or None where it is not a number."""
    last = {tensor.step: tensor.values for tensor in recording.tensors if tensor.role == "loss"}
    found = (last.get(step) for step in range(recording.updates))
    return [
        float(loss.vector.mean()) if loss and loss.size and not loss.irregular else None for loss in found
    ]


def _emptiness(recording: Recording) -> str | None:
    """Why the old side's numbers could agree with those of a wrong migration."""
    results = [t for t in recording.tensors if t.role in ("loss", "output") and t.step != EVALUATION]
    gradients = [values for step in recording.steps for values in step.gradients.values()]
    if not results:
        if recording.parameters and not recording.tensors:
            return "nothing was captured but the initializers: the old script never runs its model"
        return "nothing was captured: the old script neither trains nor reads a result from Paddle"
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
    if old.updates == new.updates or new.crash or (old.stopped and new.updates > old.updates):
        return
    together = [max(len(step.rates) for step in recording.steps) for recording in (old, new)]
    if min(together) and together[0] != together[1]:
        comparison.doubts.append("one side applies several optimizers in one run, and the other one by one")
        return
    stack = next(
        (optimizer.stack for optimizer in new.optimizers), new.tensors[-1].stack if new.tensors else ()
    )
    message = f"the new script makes {new.updates} updates where the old one makes {old.updates}"
    comparison.diverge("update", stack, message)


def _note_broken_reductions(comparison: Comparison, matching: Matching) -> None:
    old = matching.old
    for number in old.computed if comparison.found("forward") else ():
        tensor = old[number]
        if tensor.op.startswith("reduce_") and not old.is_matched(number):
            if any(len(old[source].values.shape) > 4 and old.is_matched(source) for source in tensor.inputs):
                comparison.notes.append(
                    f"{comparison.locate_old(tensor.stack)} reduces a tensor of more than four axes, which "
                    "1.8.5 gets wrong on a CPU. To verify the rest, reshape it to four on both sides."
                )
                return


def run_checks(comparison: Comparison) -> None:
    if lonely := unpaired(comparison):
        comparison.doubts.append(lonely)
        return
    _check_update_count(comparison)
    if comparison.divergences or comparison.doubts:
        return
    check_initializers(comparison)
    matching = Matching(comparison.old, comparison.new, comparison.tolerance)
    Forward(comparison, matching).check()
    _note_broken_reductions(comparison, matching)
    if reason := _emptiness(comparison.old):
        comparison.doubts.insert(0, reason)
    check_membership(comparison)
    if not comparison.doubts and not comparison.found("data", "forward"):
        check_gradients(comparison, matching)
    check_rates(comparison)
    check_settings(comparison)
    if not comparison.doubts and not comparison.found("data", "forward", "gradient", "schedule"):
        check_changes(comparison, matching)
