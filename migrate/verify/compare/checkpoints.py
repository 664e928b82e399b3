"""The versions lay out checkpoints differently, so their tensors are paired by value, and then by name."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..probe.values import Values
from .contents import File
from .state import FORWARD, Comparison, relative
from .texts import PADDLES_WORDS, first_mismatch, parse
from .training import update_tolerance

# Each version counts its steps and keeps its rates in scalars of its own.
_STEP_COUNTER = re.compile(r"COUNTER@|global_step|step_num|epoch_num|last_epoch")
_PADDLES_SCALAR = re.compile(_STEP_COUNTER.pattern + r"|pow_acc|learning_rate|LR_Scheduler")


@dataclass(frozen=True, eq=False)
class _Saved:
    file: File
    name: str
    values: Values

    def __str__(self) -> str:
        return self.file.name if self.file.name.endswith(self.name) else f"{self.name} in {self.file.name}"

    @property
    def key(self) -> tuple[str, str]:
        return self.file.name, self.name

    @property
    def is_named(self) -> bool:
        """In a combined file, only the order tells the tensors apart."""
        return not (self.file.is_raw and (len(self.file.tensors) > 1 or self.name.endswith(".pdiparams")))

    @property
    def is_scripts_scalar(self) -> bool:
        """Such as the epoch or the best score."""
        is_paddles = (
            self.file.is_raw or self.file.name.endswith(".pdopt") or _PADDLES_SCALAR.search(self.name)
        )
        return not (self.values.shape or is_paddles)


class _Tensors:
    def __init__(self, comparison: Comparison, old_files: list[File], new_files: list[File]) -> None:
        self._comparison = comparison
        self._old, self._new = (
            [_Saved(file, name, values) for file in files for name, values in file.tensors.items()]
            for files in (old_files, new_files)
        )
        settings = (s for optimizer in comparison.old.optimizers for s in optimizer.settings.values())
        self._rtol = 2 * max(map(update_tolerance, settings), default=FORWARD)
        self._parameters = {p.name for side in (comparison.old, comparison.new) for p in side.parameters}
        self._by_key = {saved.key: saved for saved in self._new}
        self._by_name: dict[str, list[_Saved]] = defaultdict(list)
        self._waiting: dict[int, dict[tuple[str, str], _Saved]] = defaultdict(dict)
        for saved in self._new:
            self._by_name[saved.name].append(saved)
            self._waiting[saved.values.size][saved.key] = saved

    def _agree(self, old: _Saved, new: _Saved) -> bool:
        return self._comparison.agree(old.values, new.values, self._rtol)

    def _row(self, old: _Saved, new: _Saved, agrees: bool) -> float:
        difference = relative(old.values, new.values)
        self._comparison.row("checkpoint", new.name, new.file.stack, new.values.shape, difference, agrees)
        return difference

    def _take(self, saved: _Saved, keys: list[tuple[str, str]]) -> _Saved | None:
        alike = self._waiting[saved.values.size]
        for key in keys:
            if key in alike and self._agree(saved, alike[key]):
                self._row(saved, alike[key], agrees=True)
                return alike.pop(key)
        return None

    def _matters(self, saved: _Saved) -> bool:
        """Zeros do not, since a version may make room early."""
        is_scalar = saved.values.size == 1 and not saved.file.name.endswith(".pdparams")
        return saved.name in self._parameters or bool(
            saved.values.shape and saved.values.norm and not is_scalar
        )

    def _check_name(self, saved: _Saved, found: _Saved) -> None:
        """`found` holds the values of `saved`, in another file or under another name."""
        comparison, namesake = self._comparison, self._by_key.get(saved.key)
        if any(self._agree(saved, other) for other in self._by_name[saved.name]):
            return
        is_swap = namesake and namesake.file.tensors.keys() == saved.file.tensors.keys()
        if namesake and is_swap and not (saved.file.is_raw or PADDLES_WORDS.search(saved.name)):
            message = f"{namesake} differs, and what it held is now {found.name}"
            comparison.diverge("checkpoint", found.file.stack, message, self._row(saved, namesake, False))
        elif (saved.is_named and found.is_named) or (namesake and not comparison.old.exports):
            comparison.leave_out("names", f"the names in checkpoints, where {saved} is now {found.name}")

    def _check_counter(self, saved: _Saved) -> None:
        """One version counts the steps that are done, and another names the next."""
        counters = (
            other for other in self._new if other.values.size == 1 and _STEP_COUNTER.search(other.name)
        )
        if _STEP_COUNTER.search(saved.name) and any(
            abs(c.values.total - saved.values.total) <= 1 for c in counters
        ):
            return
        if (
            saved.values.norm
            and saved.is_named
            and not re.search("learning_rate|LR_Scheduler.(?!last_ep)", saved.name)
        ):
            self._comparison.leave_out("counter", f"the counter {saved}, which no new checkpoint holds")

    def check(self) -> None:
        comparison, lost = self._comparison, []
        for saved in [saved for saved in self._old if not self._take(saved, [saved.key])]:
            keys = [other.key for other in self._by_name[saved.name]] + list(self._waiting[saved.values.size])
            if not (found := self._take(saved, keys)):
                lost.append(saved)
            elif self._matters(saved) or saved.is_scripts_scalar:
                self._check_name(saved, found)
        extra = {key: saved for alike in self._waiting.values() for key, saved in alike.items()}
        missing = []
        for saved in lost:
            if other := extra.get(saved.key):
                difference = self._row(saved, other, agrees=False)
                comparison.diverge(
                    "checkpoint", other.file.stack, f"{other} differs by {difference:.1e}", difference
                )
            if self._matters(saved) or saved.is_scripts_scalar:
                missing.append(saved)
            elif saved.values.size == 1:
                self._check_counter(saved)
        if missing:
            more = f", and {len(missing) - 1} more" * (len(missing) > 1)
            message = f"no new checkpoint holds what {comparison.locate_old(missing[0].file.stack)} saves"
            stack = self._new[-1].file.stack if self._new else ()
            comparison.diverge("checkpoint", stack, f"{message} as {missing[0]}{more}")
        # A second copy, in another layout, is nothing new.
        for saved in filter(self._matters, extra.values()):
            if not any(self._agree(other, saved) for other in self._old):
                comparison.diverge("checkpoint", saved.file.stack, f"only the new script saves {saved}")


def _place(file: File) -> str:
    """What the script called the checkpoint: a folder of Paddle's own files, or a name without its suffix."""
    path = PurePosixPath(file.name)
    if file.is_raw:
        return str(path if len(file.tensors) > 1 and path.suffix != ".pdiparams" else path.parent)
    return str(path.with_suffix("") if file.is_checkpoint else path)


def _is_one_place(comparison: Comparison, old: str, new: str) -> bool:
    """A layout may add a level, and a name may hold a rounded loss."""
    parts = (map(parse, PurePosixPath(place.replace("_", " ")).parts) for place in (old, new))
    return all(
        ours.words == theirs.words and not first_mismatch(ours, theirs, comparison.text_tolerance)
        for ours, theirs in zip(*parts, strict=False)
    )


def _check_places(comparison: Comparison, old_files: list[File], new_files: list[File]) -> None:
    old, new = ({_place(file): file for file in files} for files in (old_files, new_files))
    added = [new[place] for place in sorted(new.keys() - old.keys())]
    for place in sorted(old.keys() - new.keys()):
        if any(_is_one_place(comparison, place, other) for other in new):
            continue
        if other := next((file for file in added if file.layout == old[place].layout), None):
            message = f"the new script saves {_place(other)}, and the old one {place}"
            comparison.diverge("file", other.stack, message)
        else:
            comparison.leave_out("place", f"where checkpoints lie: the new script has none at {place}")


def check_checkpoints(
    comparison: Comparison, old: list[File], new: list[File], steady: set[str] | None
) -> None:
    """`steady` holds the names that a repeat of the old run gave again."""
    _Tensors(comparison, old, new).check()
    if not comparison.found("checkpoint"):
        _check_places(comparison, [file for file in old if steady is None or file.name in steady], new)
