"""The files that the two scripts write.

The versions lay out checkpoints differently, so their tensors are paired by value, whichever file
holds them. Any other file is compared with the one of its name.
"""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import PurePosixPath

from ...explain.tracebacks import summary
from ..guard.child import Run
from ..locations import Locator
from ..probe.record import Stack
from ..probe.values import Values
from . import contents
from .state import FORWARD, Comparison, distance, relative
from .texts import first_mismatch, mark_unsteady, parse
from .training import update_tolerance

_CHECKPOINTS = (".pdparams", ".pdopt", ".pdiparams", ".pdema", ".pdstates")
# Copies of the code, and Paddle's own tables of names.
_UNCOMPARED = (".py", ".pyc", ".pdmodel", ".pdiparams.info")
_FLOOR = 1e-7


@dataclass(frozen=True)
class _File:
    """`contents` is None for a deleted file. A log is compared by its messages, without their times."""

    name: str
    contents: contents.Contents | None
    stack: Stack
    is_log: bool
    lines: list[str] | None

    @property
    def tensors(self) -> dict[str, Values]:
        return self.contents.tensors if self.contents else {}

    @property
    def is_checkpoint(self) -> bool:
        return bool(self.contents and (self.contents.is_raw or self.name.endswith(_CHECKPOINTS)))

    @property
    def may_be_checkpoint(self) -> bool:
        """`paddle.save` takes any name."""
        return len(self.tensors) > 1 and any(values.size > 1 for values in self.tensors.values())


@dataclass(frozen=True, eq=False)
class _Saved:
    file: _File
    name: str
    values: Values

    def __str__(self) -> str:
        return self.file.name if self.file.name.endswith(self.name) else f"{self.name} in {self.file.name}"


def _files(run: Run) -> dict[str, _File]:
    sandbox, recording = run.sandbox, run.recording
    assert recording
    writers = {sandbox.name_of(path): stack for path, stack in recording.writers.items()}
    logs, programs = (
        {*map(sandbox.name_of, paths)} for paths in (recording.log_files, recording.program_files)
    )
    written, files = sandbox.written(), {}
    for name, path in written.items():
        is_program = name in programs or (name.endswith(".json") and f"{name[:-5]}.pdiparams" in written)
        # Outside the project, libraries leave files of their own.
        if is_program or name.endswith(_UNCOMPARED) or (os.path.isabs(name) and not writers.get(name)):
            continue
        found = contents.read(path) if path else None
        text = found.text if found else None
        for description in sorted(recording.descriptions, key=len, reverse=True) if text else ():
            text = text and text.replace(description, "")
        lines = None if text is None else Locator(sandbox).without_copy(text).splitlines()
        files[name] = _File(name, found, writers.get(name, ()), name in logs, lines)
    return files


def _agree(comparison: Comparison, old: Values, new: Values, rtol: float) -> bool:
    return distance(old, new) <= comparison.tolerance.allowed(old, max(rtol, comparison.noisiest), _FLOOR)


def _check_checkpoints(comparison: Comparison, old_files: list[_File], new_files: list[_File]) -> None:
    old, new = (
        [_Saved(file, name, values) for file in files for name, values in file.tensors.items()]
        for files in (old_files, new_files)
    )
    rtol = max(
        (update_tolerance(s) for o in comparison.old.optimizers for s in o.settings.values()), default=FORWARD
    )
    waiting: dict[int, dict[tuple[str, str], _Saved]] = defaultdict(dict)
    for saved in new:
        waiting[saved.values.size][saved.file.name, saved.name] = saved

    def is_paired(saved: _Saved, keys: list[tuple[str, str]]) -> bool:
        alike = waiting[saved.values.size]
        for key in keys:
            if key in alike and _agree(comparison, saved.values, alike[key].values, 2 * rtol):
                other = alike.pop(key)
                difference = relative(saved.values, other.values)
                comparison.row(
                    "checkpoint", other.name, other.file.stack, other.values.shape, difference, True
                )
                return True
        return False

    def matters(saved: _Saved) -> bool:
        """Each version counts its steps and keeps its rates in scalars of its own, and makes room early."""
        names = {p.name for recording in (comparison.old, comparison.new) for p in recording.parameters}
        return saved.name in names or bool(saved.values.shape and saved.values.norm and not is_scalar(saved))

    def is_scalar(saved: _Saved) -> bool:
        return saved.values.size == 1 and not saved.file.name.endswith(".pdparams")

    moved = [saved for saved in old if not is_paired(saved, [(saved.file.name, saved.name)])]
    lost = [saved for saved in moved if not is_paired(saved, list(waiting[saved.values.size]))]
    extra = {key: saved for alike in waiting.values() for key, saved in alike.items()}
    stack = new_files[-1].stack if new_files else ()
    for saved in lost:
        if other := extra.get((saved.file.name, saved.name)):
            difference = relative(saved.values, other.values)
            comparison.row("checkpoint", other.name, other.file.stack, other.values.shape, difference, False)
            comparison.diverge(
                "checkpoint", other.file.stack, f"{other} differs by {difference:.1e}", difference
            )
    if missing := list(filter(matters, lost)):
        more = f", and {len(missing) - 1} more" * (len(missing) > 1)
        where = comparison.locate_old(missing[0].file.stack)
        comparison.diverge(
            "checkpoint", stack, f"no new checkpoint holds what {where} saves as {missing[0]}{more}"
        )
    # A second copy, in another layout, is nothing new.
    for saved in filter(matters, extra.values()):
        if not any(_agree(comparison, other.values, saved.values, 2 * rtol) for other in old):
            comparison.diverge("checkpoint", saved.file.stack, f"only the new script saves {saved}")


def _change_in_text(comparison: Comparison, old: list[str], new: list[str], control: list[str]) -> str | None:
    if len(control) != len(old):
        return None
    if len(old) != len(new):
        return f"has {len(new)} lines, and had {len(old)}"
    texts = list(map(parse, old))
    marked = mark_unsteady(texts, texts if control is old else list(map(parse, control)), [None] * len(old))
    # In the order of a set, say, in which a few lines keep their places by chance.
    if marked.count(None) > len(old) / 2:
        return None
    for number, (was, now, ours) in enumerate(zip(old, new, marked, strict=True), 1):
        if was == now or ours is None:
            continue
        theirs = parse(now)
        if ours.words != theirs.words:
            return f'has "{now[:60]}" in line {number}, and had "{was[:60]}"'
        if mismatch := first_mismatch(ours, theirs, comparison.text_tolerance):
            return f"has {mismatch} in line {number}"
    return None


def _change(comparison: Comparison, old: _File, new: _File, control: _File | None) -> str | None:
    if not (old.contents and new.contents):
        return "is deleted on one side only" if old.contents or new.contents else None
    if old.is_log or old.contents.digest == new.contents.digest:
        return None
    if old.tensors or new.tensors:
        repeats = (control or old).tensors
        for name, other in zip_longest(old.tensors, new.tensors):
            if name is None or other is None:
                return f"holds {len(new.tensors)} arrays, and held {len(old.tensors)}"
            ours, theirs = old.tensors[name], new.tensors[name if name in new.tensors else other]
            if ours == repeats.get(name) and not _agree(comparison, ours, theirs, 10 * FORWARD):
                return f"differs by {relative(ours, theirs):.1e} in {name}"
    elif old.lines is not None and new.lines is not None:
        return _change_in_text(comparison, old.lines, new.lines, (control or old).lines or old.lines)
    else:
        kind = PurePosixPath(new.name).suffix or new.name
        comparison.notes.append(f"Both sides write {kind} files, whose bytes differ and cannot be read here.")
    return None


def _under_steady_names(files: dict[str, _File], steady: set[str] | None) -> dict[str, _File]:
    """A name that a repeat of the old run does not give again holds a time or the like."""
    renamed: dict[str, _File] = {}
    for name, file in files.items():
        key = name if steady is None or name in steady else re.sub(r"\d+", "#", name)
        while key in renamed:
            key += "#"
        renamed[key] = file
    return renamed


def check_files(comparison: Comparison, old_run: Run, new_run: Run, control_run: Run | None) -> None:
    old, new, control = _files(old_run), _files(new_run), _files(control_run) if control_run else {}

    def take_checkpoints(files: dict[str, _File], others: set[str]) -> list[_File]:
        names = [n for n, f in files.items() if f.is_checkpoint or (f.may_be_checkpoint and n not in others)]
        return [files.pop(name) for name in names]

    old_names, new_names = set(old), set(new)
    _check_checkpoints(comparison, take_checkpoints(old, new_names), take_checkpoints(new, old_names))
    steady = old.keys() & control.keys() if control_run else None
    old, new, control = (_under_steady_names(files, steady) for files in (old, new, control))
    for key in sorted(old.keys() | new.keys()):
        if key in old and key in new:
            change = _change(comparison, old[key], new[key], control.get(key))
            comparison.row("file", new[key].name, new[key].stack, (), bool(change), not change)
            if change:
                comparison.diverge("file", new[key].stack, f"{new[key].name} {change}")
        else:
            side, file = ("old", old[key]) if key in old else ("new", new[key])
            where = comparison.locate_old(file.stack) if key in old else None
            comparison.row("file", file.name, () if key in old else file.stack, (), 1.0, agrees=False)
            message = f"only the {side} script {'writes' if file.contents else 'deletes'} {file.name}"
            comparison.diverge(
                "file", () if key in old else file.stack, message + f", at {where}" * bool(where)
            )


def check_exports(comparison: Comparison) -> None:
    old, new = comparison.old.exports, comparison.new.exports
    if len(old) != len(new) and not comparison.new.version.startswith("3."):
        message = f"the new script exports {len(new)} models, and the old one {len(old)}"
        comparison.diverge("export", new[-1].stack if new else (), message)
    for ours, theirs in zip_longest(old, new):
        if ours and theirs and ours.results is not None and theirs.error:
            where, error = comparison.locate_new(theirs.stack), summary(theirs.error)
            comparison.doubts.append(f"the model that {where} exports fails where the old one runs: {error}")
        elif not (ours and theirs and ours.results is not None and theirs.results is not None):
            comparison.notes.append("An exported model could not be run, so only its weights were compared.")
        if not (ours and theirs):
            continue
        if ours.draws != theirs.draws:
            message = f"only the {'old' if ours.draws else 'new'} exported model draws random numbers"
            comparison.diverge("export", theirs.stack, message)
        if (ours.inputs, ours.outputs) != (theirs.inputs, theirs.outputs):
            counts = [f"{export.inputs} inputs and {export.outputs} outputs" for export in (theirs, ours)]
            comparison.diverge(
                "export", theirs.stack, "the exported model has {}, and had {}".format(*counts)
            )
        for number, (was, now) in enumerate(zip(ours.results or (), theirs.results or (), strict=False), 1):
            agrees, difference = _agree(comparison, was, now, 10 * FORWARD), relative(was, now)
            comparison.row("export", f"output {number}", theirs.stack, now.shape, difference, agrees)
            if not agrees:
                message = f"output {number} of the exported model differs by {difference:.1e}"
                comparison.diverge("export", theirs.stack, message, difference)
