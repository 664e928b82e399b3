"""The state that all checks share: both recordings, the tolerances and the findings so far."""

import sys
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..locations import Locator
from ..probe.record import Recording, Stack
from ..probe.values import Values
from ..result import Divergence, Row

FORWARD, GRADIENT, UPDATE, PRINTED = 1e-5, 1e-4, 1e-4, 1e-4
_SAVED_FLOOR = 1e-7
_MOST_LISTED_OF_A_KIND = 5


def distance(old: Values, new: Values) -> float:
    """The L2 norm of the difference. Infinite if the elements do not line up."""
    if old.size != new.size or old.irregular != new.irregular or len(old.data) != len(new.data):
        return np.inf
    return 0.0 if old.data == new.data else float(np.linalg.norm(old.vector - new.vector))


def relative(old: Values, new: Values) -> float:
    """The distance as a share of the larger norm, or 1 where there is no such number."""
    gap = distance(old, new)
    return 1.0 if gap == np.inf else gap and gap / max(old.norm, new.norm)


@dataclass(frozen=True)
class Tolerance:
    """`noise` is how far each old tensor moves when the old weights change in their last bit."""

    rtol: float | None = None
    atol: float | None = None
    noise: Mapping[Hashable, float] = field(default_factory=dict)

    def allowed(self, old: Values, rtol: float, floor: float, key: Hashable = None) -> float:
        """The largest distance from `old` that still agrees. `floor` is the rounding of one element."""
        if not old.dtype.startswith(("float", "complex")):
            return 0.0
        relative_part = (rtol if self.rtol is None else self.rtol) * old.norm
        absolute_part = (floor if self.atol is None else self.atol) * old.size**0.5
        return float(relative_part + absolute_part + 4 * self.noise.get(key, 0.0))


@dataclass
class Comparison:
    """`divergences` make the verdict "differs", `doubts` "not verified", and `uncompared` "same in part"."""

    old: Recording
    new: Recording
    locate_old: Locator
    locate_new: Locator
    tolerance: Tolerance
    divergences: list[Divergence] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    uncompared: dict[str, dict[str, Hashable]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    rows: dict[Hashable, Row] = field(default_factory=dict)
    # The first step at which the sides diverge. Later differences only follow from it.
    divergence_step: int = sys.maxsize
    # How many tensors of the new side have an equal on the old side, counting intermediates.
    matched: int = 0

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Parameter numbers, (old, new), in the order in which the new side first used them."""
        return [(p.partner, number) for number, p in enumerate(self.new.parameters) if p.partner is not None]

    @property
    def both_finished(self) -> bool:
        """Whether both scripts reached their end."""
        return not (self.old.is_unfinished or self.new.is_unfinished)

    @cached_property
    def noisiest(self) -> float:
        """The largest share of any result that was found to be rounding."""
        results = ((n, t.values.norm) for n, t in enumerate(self.old.tensors) if t.role in ("loss", "output"))
        return max((4 * self.tolerance.noise.get(n, 0.0) / norm for n, norm in results if norm), default=0.0)

    @property
    def text_tolerance(self) -> float:
        return max(self.tolerance.rtol or PRINTED, self.noisiest)

    @property
    def steps(self) -> range:
        """The steps that both sides ran, up to the first divergence."""
        return range(min(len(self.old.steps), len(self.new.steps), self.divergence_step))

    def agree(self, old: Values, new: Values, rtol: float) -> bool:
        """For what the scripts saved."""
        return distance(old, new) <= self.tolerance.allowed(old, max(rtol, self.noisiest), _SAVED_FLOOR)

    def found(self, *kinds: str) -> bool:
        return any(divergence.kind in kinds for divergence in self.divergences)

    def add_divergence(self, kind: str, stack: Stack, message: str, difference: float | None = None) -> None:
        """Only the first of each kind is kept: the later ones mostly follow from it."""
        if not self.found(kind):
            self.divergences.append(Divergence(kind, self.locate_new(stack), message, difference))

    def note_uncompared(self, kind: str, what: str, source: Hashable = None) -> None:
        """Of the entries with one `source`, such as a line in a loop, only the first is listed."""
        self.uncompared.setdefault(kind, {}).setdefault(what, source or what)

    def list_uncompared(self) -> list[str]:
        listed = []
        for uncompared in self.uncompared.values():
            firsts: dict[Hashable, str] = {}
            for what, source in uncompared.items():
                firsts.setdefault(source, what)
            shown = list(firsts.values())[:_MOST_LISTED_OF_A_KIND]
            if more := len(uncompared) - len(shown):
                shown[-1] += f", and {more} more"
            listed += shown
        return listed

    def put_first(self, earlier: "Comparison", kind: str) -> None:
        """Keep what an earlier run found, and this one was set up to get past."""
        self.divergences[:0] = [divergence for divergence in earlier.divergences if divergence.kind == kind]
        self.rows.update({key: row for key, row in earlier.rows.items() if row.kind == kind})

    def add_row(
        self, kind: str, name: str, stack: Stack, shape: tuple[int, ...], difference: float, agrees: bool
    ) -> None:
        key, difference = (kind, name, stack, shape), float(difference)
        worst = self.rows.get(key)
        if worst is None or (not agrees, difference) > (not worst.agrees, worst.difference):
            self.rows[key] = Row(kind, name, self.locate_new(stack), shape, difference, agrees)
