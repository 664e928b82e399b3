"""Parameters: their first values, their gradients and changes, and keeping both sides on equal weights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Callable, Hashable, NamedTuple

import numpy as np

from .frames import current_stack
from .record import Parameter, Stack, Step
from .runtime import Initializer, framework, intercept, overwrite
from .session import Session
from .values import Array, Values, fingerprint, sample, squeezed, summarize

# A gradient further than this from the reference's is a real difference, and is not overwritten.
_GRADIENT_NOISE = 0.1


@dataclass
class Declaration:
    order: int
    stack: Stack
    initializer_stack: Stack


@dataclass
class Weight:
    """A parameter of the running script. `storage` gives its LoDTensor."""

    name: str
    storage: Callable[[], Any]
    is_trainable: Callable[[], bool]
    declaration: Declaration
    initial: tuple[Any, ...] | None
    number: int | None = None
    before: Array = None
    # For a running variance: how much more this step adds to it with unbiased batch variances.
    unbiasing: Array = 0.0


class _UnfinishedUpdate(NamedTuple):
    """One that is not yet the reference's change, `theirs`, after which its weights were `kept`."""

    weight: Weight
    step: Step
    theirs: Values
    kept: int | None


def _gap(ours: Values | None, theirs: Values) -> float:
    return float(np.linalg.norm(ours.vector - theirs.vector)) if ours else theirs.norm


class Weights:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._records = session.recording.parameters
        self._declarations: dict[str, Declaration] = {}
        self._declared = 0
        # Where the reference keeps the latest value of each of its parameters.
        self._latest: dict[int, int] = {}
        self.live: dict[Hashable, Weight] = {}
        self.unfinished: list[_UnfinishedUpdate] = []
        self.initializing = False
        intercept(Initializer, "__init__", self._build_initializer)
        intercept(framework.Block, "create_parameter", self._declare)
        session.closers.append(self._close)
        self.on_created: Callable[[Any], None] = lambda parameter: None

    def _build_initializer(self, original: Any, initializer: Any, *args: Any, **kwargs: Any) -> None:
        original(initializer, *args, **kwargs)
        initializer._built_at = current_stack()

    def while_initializing(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        was_initializing, self.initializing = self.initializing, True
        try:
            return original(*args, **kwargs)
        finally:
            self.initializing = was_initializing

    def _declare(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        parameter = self.while_initializing(original, *args, **kwargs)
        if kwargs.get("initializer") is not None:
            stack = current_stack()
            built_at = getattr(kwargs["initializer"], "_built_at", ())
            self._declared += 1
            self._declarations[parameter.name] = Declaration(self._declared, stack, built_at or stack)
            self.on_created(parameter)
        return parameter

    def is_declared(self, name: str) -> bool:
        return name in self._declarations

    def register(
        self, key: Hashable, name: str, storage: Callable[[], Any], is_trainable: Callable[[], bool]
    ) -> None:
        """Note a parameter that has just been initialized. It replaces any other under `key`."""
        is_loaded = name not in self._declarations
        if is_loaded:
            self._declared += 1
            self._declarations[name] = Declaration(self._declared, current_stack(), current_stack())
        if storage()._is_initialized():
            initial = None if is_loaded else fingerprint(np.array(storage()))
            self.live[key] = Weight(name, storage, is_trainable, self._declarations[name], initial)

    def use(self, keys: list[Any]) -> tuple[int, ...]:
        """The numbers of the parameters that one operator reads. At first use they take the old values."""
        weights = [self.live[key] for key in keys if key in self.live]
        # The order of one operator's inputs is not the same in the two modes and versions.
        for weight in sorted(weights, key=lambda weight: weight.declaration.order):
            if weight.number is None:
                self._record_parameter(weight, used=True)
        return tuple(weight.number for weight in weights if weight.number is not None)

    def number(self, key: Hashable) -> int | None:
        return self.live[key].number if key in self.live else None

    def note_set(self, key: Hashable) -> None:
        if key in self.live and not self._is_reinitialized(key):
            self._note_late_start(key)

    def _is_reinitialized(self, key: Hashable) -> bool:
        """A runner does what a second startup program did: it copies in a new parameter of the same name."""
        weight = self.live[key]
        for other, fresh in self.live.items():
            is_later = fresh.name == weight.name and fresh.declaration.order > weight.declaration.order
            if is_later and fresh.number is None and fresh.initial == fingerprint(np.array(weight.storage())):
                del self.live[other]
                self.live[key] = replace(fresh, storage=weight.storage, is_trainable=weight.is_trainable)
                self._keep_partner(weight, self.live[key])
                return True
        return False

    def _keep_partner(self, earlier: Weight, fresh: Weight) -> None:
        """If the old side used this name only once, the earlier values only served a run on zeros."""
        reference, number = self._session.reference, earlier.number
        if reference is None or number is None or (partner := self._records[number].partner) is None:
            return
        if sum(other.used and other.name == earlier.name for other in reference.parameters) == 1:
            fresh.number = number
            self._records[number] = replace(self._describe(fresh, np.array(fresh.storage())), partner=partner)
            self._load_from_reference(fresh, reference.parameters[partner].kept)

    def _note_late_start(self, key: Hashable) -> None:
        """A model that is built by a first call gets its checkpoint only afterwards. That is its start."""
        session, number = self._session, self.number(key)
        if number is None or self._records[number].step != session.recording.updates or not session.reference:
            return
        partner = self._records[number].partner
        if partner is None or self._records[number].overwritten:
            return
        if (theirs := session.reference.parameters[partner]).overwritten:
            weight = self.live[key]
            self._records[number] = replace(
                self._describe(weight, np.array(weight.storage())), partner=partner
            )
            self._load_from_reference(weight, theirs.kept)

    def _describe(self, weight: Weight, array: Array, used: bool = True) -> Parameter:
        draw = self._session.draws.origin(array)
        parameter = Parameter(
            name=weight.name,
            created=weight.declaration.order,
            trainable=weight.is_trainable(),
            stack=weight.declaration.stack,
            initializer_stack=weight.declaration.initializer_stack,
            start=summarize(array),
            start_sample=np.sort(sample(array, 4096)).tobytes(),
            draw=draw.distribution if draw else None,
            overwritten=fingerprint(array) != weight.initial,
            used=used,
            step=self._session.recording.updates,
        )
        if draw and parameter.overwritten:
            is_edited = array != draw.values(array)
            parameter.edits, parameter.edited = summarize(array * is_edited), np.packbits(is_edited).tobytes()
        return parameter

    def _record_parameter(self, weight: Weight, used: bool) -> None:
        session, array = self._session, np.array(weight.storage())
        parameter = self._describe(weight, array, used)
        weight.number = len(self._records)
        if used:
            parameter.kept = session.keep(array)
            parameter.partner = self._partner(weight.number, array.shape)
            weight.before = array
            if session.reference and parameter.partner is not None:
                self._load_from_reference(weight, session.reference.parameters[parameter.partner].kept)
        self._records.append(parameter)

    def _partner(self, number: int, shape: tuple[int, ...]) -> int | None:
        reference, pairing = self._session.reference, self._session.job.pairing
        if reference and pairing is not None:
            return dict(pairing).get(number)
        taken = {parameter.partner for parameter in self._records}
        for other, candidate in enumerate(reference.parameters if reference else ()):
            if other not in taken and candidate.used and squeezed(candidate.start.shape) == squeezed(shape):
                return other
        return None

    def _load_from_reference(self, weight: Weight, kept: int | None) -> None:
        if kept is None:
            return
        array = self._session.kept(kept)
        if (jitter := self._session.job.jitter) is not None and array.dtype.kind == "f":
            signs = np.random.RandomState(weight.number).randint(-1, 2, array.shape)
            array = array * (1 + signs * max(jitter, np.finfo(array.dtype).eps)).astype(array.dtype)
        overwrite(weight.storage(), array, self._session.place)
        weight.before = np.array(weight.storage())

    def note_gradient(self, key: Hashable, gradient: Array) -> None:
        if (number := self.number(key)) is not None:
            self._session.step.gradients[number] = summarize(gradient)

    def sync_gradient(self, key: Hashable, gradient: Array) -> Array | None:
        """The reference's gradient, if ours differs by mere noise. Adam makes a full step of noise."""
        session, number = self._session, self.number(key)
        if number is None:
            return None
        if (kept := session.keep(gradient)) is not None:
            session.step.kept_gradients[number] = kept
        step, partner = session.reference_step, self._records[number].partner
        if step is None or partner is None or partner not in step.kept_gradients:
            return None
        theirs = session.kept(step.kept_gradients[partner]).reshape(gradient.shape).astype(gradient.dtype)
        noise = _GRADIENT_NOISE * np.linalg.norm(theirs.ravel()) + 2 * step.dead_gradient * gradient.size**0.5
        return theirs if np.linalg.norm((theirs - gradient).ravel()) <= noise else None

    def note_batch_norm(self, variance: Hashable, batch: Array, settings: dict[str, Any]) -> None:
        """cuDNN's running variance takes in n / (n - 1) times the batch's, unlike the CPU's."""
        if variance not in self.live or settings.get("is_test") or settings.get("use_global_stats"):
            return
        channels = np.moveaxis(batch, -1 if settings["data_layout"].endswith("C") else 1, 0)
        channels, momentum = channels.reshape(len(channels), -1), settings["momentum"]
        excess = (1 - momentum) * channels.var(axis=1, dtype="float64") / max(channels.shape[1] - 1, 1)
        self.live[variance].unbiasing = momentum * self.live[variance].unbiasing + excess

    def _change(self, weight: Weight, number: int, after: Array) -> Values:
        """By the reference's formula for a running variance. A GPU does not use cuDNN for every shape."""
        session, change = self._session, after - weight.before
        unbiasing, weight.unbiasing = weight.unbiasing, 0.0
        step, partner = session.reference_step, self._records[number].partner
        if not (np.any(unbiasing) and step and partner in step.changes):
            return summarize(change)
        converted = (change - session.job.cudnn_side * unbiasing).astype(change.dtype)
        theirs = step.changes[partner].vector
        return min(map(summarize, (change, converted)), key=lambda ours: np.abs(ours.vector - theirs).sum())

    def _note_changes(self) -> None:
        session = self._session
        for weight in self.live.values():
            if weight.number is None or weight.before is None:
                continue
            after = np.array(weight.storage())
            if after.shape == weight.before.shape and not np.array_equal(after, weight.before):
                session.step.changes[weight.number] = self._change(weight, weight.number, after)
                session.step.weight_norms[weight.number] = float(np.linalg.norm(after.ravel()))
                if (kept := session.keep(after)) is not None:
                    session.step.kept_weights[weight.number] = kept
            weight.before = after

    def _sync_weights(self, may_continue: bool = False) -> None:
        """Go on from the reference's weights, so that rounding does not grow from step to step."""
        session = self._session
        if not (session.reference and (step := session.reference_step)):
            return
        self._latest.update(step.kept_weights)
        for weight in self.live.values():
            partner = None if weight.number is None else self._records[weight.number].partner
            if partner is not None and (partner in step.changes or weight.number in session.step.changes):
                kept = self._latest.get(partner, session.reference.parameters[partner].kept)
                if may_continue and (theirs := step.changes.get(partner)):
                    self.unfinished.append(_UnfinishedUpdate(weight, session.step, theirs, kept))
                else:
                    self._load_from_reference(weight, kept)

    def finish_update(self) -> None:
        """What a script did to a weight since `step()` belongs to that update, if it brings it closer."""
        for weight, step, theirs, kept in self.unfinished:
            assert weight.number is not None
            ours, more = (
                step.changes.get(weight.number),
                summarize(np.array(weight.storage()) - weight.before),
            )
            whole = replace(more, data=(more.vector + (ours.vector if ours else 0)).tobytes())
            if _gap(whole, theirs) < _gap(ours, theirs):
                step.changes[weight.number] = whole
            elif more.norm:
                continue
            self._load_from_reference(weight, kept)
        self.unfinished.clear()

    def end_step(self, is_eager: bool = False) -> None:
        """A graph clips or decays its weights within the update. Its port in dygraph does so afterwards."""
        step = self._session.reference_step
        self._note_changes()
        self._sync_weights(may_continue=is_eager and step is not None and not step.backward_stack)
        self._session.end_step()

    def _close(self) -> None:
        self.finish_update()
        self._note_changes()
        self._sync_weights()
        for weight in self.live.values():
            if weight.number is None:
                self._record_parameter(weight, used=False)
