"""Which parameters belong together, and whether they start from the same values or distribution."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable

import numpy as np

from ..probe.record import Parameter, Recording
from ..probe.values import Array, squeezed
from .comparison import FORWARD, Comparison, distance, relative

# Two samples of one distribution stay under this Kolmogorov-Smirnov score. Fewer elements tell nothing.
_KS_LIMIT, _KS_SMALLEST_SAMPLE = 2.5, 256

Pairing = list[tuple[int, int]]


def _pair(
    old: Recording,
    new: Recording,
    *,
    used: bool = True,
    by_creation: bool = False,
    trait: Callable[[Parameter], Hashable] = lambda parameter: None,
) -> Pairing:
    """Pairs (new, old) of parameters with the same shape and trait, in order."""

    def ordered(recording: Recording) -> list[tuple[int, Parameter]]:
        entries = [(number, p) for number, p in enumerate(recording.parameters) if p.used == used]
        return sorted(entries, key=lambda entry: entry[1].created) if by_creation else entries

    waiting = defaultdict(list)
    for number, parameter in ordered(old):
        waiting[squeezed(parameter.start.shape), trait(parameter)].append(number)
    pairs = []
    for number, parameter in ordered(new):
        if candidates := waiting[squeezed(parameter.start.shape), trait(parameter)]:
            pairs.append((number, candidates.pop(0)))
    return sorted(pairs)


def other_pairings(old: Recording, new: Recording) -> list[Pairing]:
    """Worth a try when pairing by first use ends badly: layers may be called in another order."""
    first = _pair(old, new)
    found = []
    for pairing in (
        _pair(old, new, trait=lambda p: p.name),
        _pair(old, new, by_creation=True),
        _pair(old, new, trait=lambda p: p.trainable),
    ):
        if pairing != first and pairing not in found and len(pairing) >= len(first):
            found.append(pairing)
    return found


def _unpaired(recording: Recording, paired: set[int]) -> list[Parameter]:
    """A parameter with fixed or loaded values that nothing updates is a constant, and needs no partner."""
    updated = {number for optimizer in recording.optimizers for number in optimizer.settings}
    return [
        parameter
        for number, parameter in enumerate(recording.parameters)
        if number not in paired and parameter.used
        if number in updated or (parameter.draw and not parameter.overwritten)
    ]


def check_partners(comparison: Comparison) -> None:
    old = _unpaired(comparison.old, {old for old, _ in comparison.pairs})
    new = _unpaired(comparison.new, {new for _, new in comparison.pairs})
    if not (any(parameter.used for parameter in comparison.old.parameters) or comparison.new.updates):
        return  # The old script only built its network, which a lifted one does by running it on zeros.
    # A run that ended early has not come to all of its parameters.
    if not (new or (old and not comparison.new.crash)):
        return
    side, alone, locate = ("new", new, comparison.locate_new) if new else ("old", old, comparison.locate_old)
    first, *others = alone
    more = f", nor have {len(others)} more" if others else ""
    message = (
        f"the {side} parameter {first.name} of shape {list(first.start.shape)}, from "
        f"{locate(first.stack)}, has no partner on the other side{more}"
    )
    # The same number of weights may be the same model, laid out differently.
    if sum(p.start.size for p in old) == sum(p.start.size for p in new) or comparison.old.crash:
        comparison.doubts.append(message)
    else:
        comparison.add_divergence("parameter", first.stack if new else (), message)


def _edited(parameter: Parameter) -> Array:
    bits = np.frombuffer(parameter.edited or bytes(1), "uint8")
    return np.unpackbits(bits, count=parameter.start.size).astype(bool)


def _describe(parameter: Parameter) -> str:
    if parameter.draw:
        kind, first, second = parameter.draw
        count = int(_edited(parameter).sum())
        edits = f", {count:,} of whose elements the script set" if count else ""
        if kind.endswith("normal"):
            return f"a {kind} draw with mean {first:.4g} and deviation {second:.4g}{edits}"
        return f"a {kind} draw between {first:.4g} and {second:.4g}{edits}"
    sample = np.frombuffer(parameter.start_sample)
    if parameter.overwritten:
        return "values that the script set or loaded"
    return f"the constant {sample[0]:.4g}" if sample.size and sample[0] == sample[-1] else "fixed values"


def _have_same_distribution(old: Parameter, new: Parameter) -> bool:
    """For array initializers that NumPy filled at different points of its stream."""
    in_old, in_new = np.frombuffer(old.start_sample), np.frombuffer(new.start_sample)
    if old.overwritten or new.overwritten or np.unique(in_old).size < _KS_SMALLEST_SAMPLE:
        return False
    if np.intersect1d(in_old, in_new).size > 0.02 * in_old.size + 1:
        return False  # The same numbers in another order, or with some changed.
    if relative(old.start, new.start) < 1e-2:
        return False
    both = np.concatenate([in_old, in_new])
    gap = (
        np.abs(np.searchsorted(in_old, both, "right") - np.searchsorted(in_new, both, "right")).max()
        / in_old.size
    )
    return bool(gap * math.sqrt(in_old.size / 2) < _KS_LIMIT)


def _pads_with(recording: Recording, parameter: Parameter, row: int) -> bool:
    number = recording.parameters.index(parameter)
    return any(tensor.padding == row for tensor in recording.tensors if number in tensor.parameters)


def _is_padding(comparison: Comparison, old: Parameter, new: Parameter, elements: Array) -> bool:
    row, *others = map(int, np.unique(np.flatnonzero(elements) // math.prod(new.start.shape[1:])))
    if others or not new.used or _pads_with(comparison.old, old, row):
        return not others
    # The old script may mask that row by hand.
    if is_padding := _pads_with(comparison.new, new, row):
        comparison.note_uncompared(
            "padding", f"row {row} of {new.name}, which only the new side takes for padding"
        )
    return is_padding


def _are_edited_alike(comparison: Comparison, old: Parameter, new: Parameter) -> bool:
    """2.x itself zeroes an embedding's padding row, so the new side may have set one more row of zeros."""
    if not (old.edits or new.edits):
        return True
    in_old, in_new = _edited(old), _edited(new)
    more = in_new & ~in_old
    if (in_old & ~in_new).any() or (more.any() and not _is_padding(comparison, old, new, more)):
        return False
    if old.edits and new.edits:
        return distance(old.edits, new.edits) <= comparison.tolerance.allowed(old.edits, FORWARD, 0.0)
    return not (new.edits and new.edits.norm)


def check_initializers(comparison: Comparison) -> None:
    old_side, new_side = comparison.old, comparison.new
    by_name = _pair(old_side, new_side, used=False, by_creation=True, trait=lambda p: p.name)
    unused = [(old, new) for new, old in by_name]
    sampled = 0
    for old_number, new_number in comparison.pairs + unused:
        old, new = old_side.parameters[old_number], new_side.parameters[new_number]
        if new.step > comparison.divergence_step:
            continue
        if old.draw and new.draw and old.draw[0] == new.draw[0] and _are_edited_alike(comparison, old, new):
            scale = max(map(abs, (*old.draw[1:], *new.draw[1:]))) or 1.0
            difference = max(abs(old.draw[1] - new.draw[1]), abs(old.draw[2] - new.draw[2])) / scale
            agrees = difference <= 1e-5
        else:
            difference = relative(old.start, new.start)
            agrees = distance(old.start, new.start) <= comparison.tolerance.allowed(old.start, FORWARD, 0.0)
            if not (agrees or old.draw or new.draw) and _have_same_distribution(old, new):
                difference, agrees, sampled = 0.0, True, sampled + 1
        stack = new.stack if old.overwritten or new.overwritten else new.initializer_stack
        comparison.add_row("initializer", new.name, stack, new.start.shape, difference, agrees)
        if not agrees:
            was, now = _describe(old), _describe(new)
            change = f"from {now}, and started from {was}" if was != now else f"differently, from {now}"
            message = f"{new.name} starts {change}: a difference of {difference:.1e}"
            comparison.add_divergence("initializer", stack, message, difference)
        elif old.start.dtype != new.start.dtype:
            message = f"{new.name} has dtype {new.start.dtype}, and had {old.start.dtype}"
            comparison.add_divergence("initializer", new.stack, message)
    if sampled:
        comparison.notes.append(
            f"{sampled} array initializers differ in value, and agree only as distributions."
        )
    names = [(old_side.parameters[old].name, new_side.parameters[new].name) for old, new in comparison.pairs]
    if renamed := [(was, now) for was, now in names if was != now]:
        comparison.notes.append(
            f"{len(renamed)} parameters have other names ({renamed[0][0]} is now {renamed[0][1]}), "
            "which matters to a checkpoint that is loaded by those names."
        )
