"""Finds a line that stops a gradient on one side and passes it on the other."""

from ..probe.record import Stack
from .comparison import Comparison, distance
from .matching import Matching, Trace


def _stops(trace: Trace) -> dict[int, Stack]:
    """The tensors that lie between a parameter and a loss and get no gradient, with the line at fault."""
    trained: set[int] = set()
    stops = {}
    for number in trace.ancestry(trace.with_role("loss")):
        tensor = trace[number]
        stops.update({source: stack for source, stack in tensor.stops.items() if source in trained})
        passes = tensor.parameters or trained.intersection(tensor.inputs) - tensor.stops.keys()
        if passes and tensor.values.dtype.startswith("float"):
            trained.add(number)
    return stops


def stopped_on_one_side(comparison: Comparison, matching: Matching) -> tuple[Stack, str] | None:
    """A line of the new code, and what happens there."""
    old, new = matching.old, matching.new
    for number in new.ancestry(new.with_role("loss")):
        tensor = new[number]
        if tensor.role == "data" and tensor.values.norm and not new.is_matched(number):
            for parameter in comparison.old.parameters:
                if parameter.trainable and not distance(parameter.start, tensor.values):
                    return tensor.stack, f"a copy of {parameter.name} is used here, which gets no gradient"
    old_stops, new_stops = _stops(old), _stops(new)
    for number, stack in reversed(new_stops.items()):
        if new.is_matched(number) and not old_stops.keys() & new.partners[number]:
            return stack, "no gradient passes here, and one did in the old code"
    for number, stack in reversed(old_stops.items()):
        if old.is_matched(number) and not new_stops.keys() & old.partners[number]:
            where = comparison.locate_old(stack)
            return new[old.partners[number][-1]].stack, f"a gradient passes here, and none did at {where}"
    return None
