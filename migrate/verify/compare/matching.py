"""Which tensors of the two sides hold the same values. No map of operator names is needed."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from ..locations import Locator
from ..probe.record import Recording, Tensor
from .comparison import FORWARD, Comparison, distance

_ROUNDING = 2e-7


class Trace:
    """One side's tensors. `partners` holds, for each, the other side's tensors of its step that agree."""

    def __init__(self, recording: Recording, locator: Locator) -> None:
        self.tensors, self.own_frames = recording.tensors, locator.own_frames
        self.partners: dict[int, list[int]] = defaultdict(list)
        self.computed = [n for n, tensor in enumerate(self.tensors) if tensor.role in ("data", "value")]
        # A tensor that feeds another on the same line is that line's scratch work.
        self._scratch = {
            source
            for tensor in self.tensors
            if tensor.role == "value"
            for source in tensor.inputs
            if self.tensors[source].role == "value" and self._line(self.tensors[source]) == self._line(tensor)
        }

    def _line(self, tensor: Tensor) -> object:
        return tensor.step, tensor.run, self.own_frames(tensor.stack)

    def __getitem__(self, number: int) -> Tensor:
        return self.tensors[number]

    def with_role(self, role: str) -> list[int]:
        return [number for number, tensor in enumerate(self.tensors) if tensor.role == role]

    def is_matched(self, number: int) -> bool:
        return bool(self.partners.get(number))

    def ends_line(self, number: int) -> bool:
        return number not in self._scratch

    def line_parameters(self, number: int) -> set[int]:
        """The parameters that went into a tensor on its own line."""
        found, waiting, seen = set[int](), [number], {number}
        while waiting:
            tensor = self.tensors[waiting.pop()]
            found.update(tensor.parameters)
            earlier = {n for n in tensor.inputs if self._line(self.tensors[n]) == self._line(tensor)} - seen
            seen |= earlier
            waiting += earlier
        return found

    def ancestry(self, numbers: Iterable[int], until: Callable[[int], bool] = lambda _: False) -> list[int]:
        """`numbers` and what led to them, oldest first."""
        waiting = [number for number in numbers if not until(number)]
        found = set(waiting)
        while waiting:
            for source in self.tensors[waiting.pop()].inputs:
                if source not in found and not until(source):
                    found.add(source)
                    waiting.append(source)
        return sorted(found)

    def unmatched_ancestry(self, numbers: Iterable[int]) -> list[int]:
        """Back to where the two sides last agreed."""
        return self.ancestry(numbers, until=self.is_matched)


class Matching:
    def __init__(self, comparison: Comparison) -> None:
        self.old = Trace(comparison.old, comparison.locate_old)
        self.new = Trace(comparison.new, comparison.locate_new)
        self._tolerance = comparison.tolerance
        groups: dict[tuple[int, int], list[tuple[float, int]]] = defaultdict(list)
        for number in self.new.computed:
            tensor = self.new[number]
            groups[tensor.step, tensor.values.size].append((tensor.values.norm, number))
        for group in groups.values():
            group.sort()
        for number in self.old.computed:
            values, allowed = self.old[number].values, self.allowed(number)
            group, norm = groups[self.old[number].step, values.size], values.norm
            start = bisect_left(group, norm - allowed, key=lambda entry: entry[0])
            stop = bisect_right(group, norm + allowed, key=lambda entry: entry[0])
            # Thousands of equal tensors, zeros mostly, need not be compared each with each.
            crowded = stop - start > 64
            for _, other in group[start:stop]:
                if crowded and self.old.is_matched(number) and self.new.is_matched(other):
                    continue
                if self._within(number, other, allowed):
                    self.old.partners[number].append(other)
                    self.new.partners[other].append(number)

    @cached_property
    def rounded_steps(self) -> set[int]:
        """Those in which two tensors agree, but not to the last bit."""
        return {
            self.old[old].step
            for old, partners in self.old.partners.items()
            if partners and all(self.old[old].values.data != self.new[new].values.data for new in partners)
        }

    def allowed(self, number: int) -> float:
        """A small difference or mean of large numbers carries their rounding."""
        tensor = self.old[number]
        if tensor.role in ("loss", "output") and tensor.inputs:
            return self.allowed(tensor.inputs[0])
        largest_input = max((self.old[source].values.rms for source in tensor.inputs), default=0.0)
        return self._tolerance.allowed(tensor.values, FORWARD, _ROUNDING * min(largest_input, 10), number)

    def _within(self, old: int, new: int, allowed: float) -> bool:
        in_old, in_new = self.old[old].values, self.new[new].values
        sequences_agree = in_old.lod == in_new.lod or not (in_old.lod and in_new.lod)
        return sequences_agree and distance(in_old, in_new) <= allowed

    def agree(self, old: int, new: int) -> bool:
        return self._within(old, new, self.allowed(old))
