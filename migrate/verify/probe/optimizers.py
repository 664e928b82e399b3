"""Optimizers: the lines that built them, their settings, and the moment of each update."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable

import paddle

from . import record, schedules
from .frames import current_stack
from .runtime import IS_OLD, OPTIMIZERS, base, framework, intercept, static_mode
from .session import Session
from .weights import Weights

_SETTINGS = ("epsilon", "beta1", "beta2", "momentum", "rho", "use_nesterov", "centered")


@dataclass
class Tracked:
    """`positions` is where the scheduler stood at each update."""

    optimizer: Any
    number: int
    parameters: dict[Any, Any] = field(default_factory=dict)
    rate_variable: str | None = None
    program: Any = None
    positions: list[int] = field(default_factory=list)
    last_step: int = -1
    is_set_by_script: bool = False
    last_run: tuple[Any, Any] | None = None


def _is_paddles(kind: type) -> bool:
    return kind.__module__.startswith("paddle.")


def _kind(optimizer: Any) -> str:
    """A subclass of Adam is still Adam."""
    paddles = next(kind for kind in type(optimizer).__mro__ if _is_paddles(kind))
    return (type(optimizer) if paddles in OPTIMIZERS else paddles).__name__.replace("Optimizer", "")


def _decay(optimizer: Any, parameter: Any) -> str:
    decay = getattr(parameter, "regularizer", None) or optimizer.regularization
    kind = "L1" if "L1" in type(decay).__name__ else "L2"
    strength = getattr(decay, "_regularization_coeff", getattr(decay, "_coeff", decay))
    # 2.x Momentum folds its L2 decay into the update operator.
    if decay is None and hasattr(optimizer, "_regularization_coeff"):
        strength = optimizer._regularization_coeff
    return f"{kind} {strength:.6g}" if isinstance(strength, (int, float)) and strength else "none"


def _clipping(optimizer: Any, parameter: Any) -> str | None:
    clip = optimizer._grad_clip or getattr(parameter, "gradient_clip_attr", None)
    applies = getattr(clip, "_need_clip_func", None) or (lambda p: getattr(p, "need_clip", True))
    if clip is None or not applies(parameter):
        return "none"
    if not _is_paddles(type(clip)):
        return None
    if hasattr(clip, "clip_norm"):
        return f"{'global norm' if 'Global' in type(clip).__name__ else 'norm'} {clip.clip_norm:.6g}"
    return f"{clip.min:.6g} to {clip.max:.6g}" if hasattr(clip, "max") else None


def _settings(optimizer: Any, parameter: Any) -> dict[str, Any]:
    """None stands for a setting that the script's own code works out."""
    found = {name: getattr(optimizer, f"_{name}", None) for name in _SETTINGS}
    factor = (getattr(parameter, "optimize_attr", None) or {}).get("learning_rate", 1.0)
    return {
        **{name: float(value) for name, value in found.items() if isinstance(value, (int, float))},
        record.RATE_FACTOR: float(factor) if isinstance(factor, (int, float)) else None,
        "weight decay": _decay(optimizer, parameter),
        "gradient clipping": _clipping(optimizer, parameter),
    }


class Optimizers:
    def __init__(self, session: Session, weights: Weights) -> None:
        self._session, self._weights = session, weights
        self._tracked: dict[int, Tracked] = {}
        self._owners: dict[tuple[str, ...], tuple[Tracked, str | None]] = {}
        self._hooked: set[type] = set()
        self._scheduler_calls = schedules.watch_schedulers()
        self.on_eager_update: Callable[..., Any] = lambda original, *args, **kwargs: original(*args, **kwargs)
        for kind in OPTIMIZERS:
            intercept(kind, "__init__", self._on_init)
        if not IS_OLD:  # AdamW does not call the base constructor.
            intercept(paddle.optimizer.AdamW, "__init__", self._on_init)
        session.closers.append(self._close)

    def _on_init(self, original: Any, optimizer: Any, *args: Any, **kwargs: Any) -> None:
        original(optimizer, *args, **kwargs)
        self._track(optimizer)

    def _track(self, optimizer: Any) -> None:
        kind, records = type(optimizer), self._session.recording.optimizers
        if id(optimizer) in self._tracked:
            return
        self._tracked[id(optimizer)] = Tracked(optimizer, len(records))
        records.append(record.Optimizer(_kind(optimizer), current_stack()))
        if kind not in self._hooked:
            self._hooked.add(kind)
            intercept(kind, "_create_optimization_pass", self._on_pass)
            for name in ("step", "minimize", "apply_optimize", "_apply_optimize", "apply_gradients"):
                if hasattr(kind, name):
                    intercept(kind, name, self._on_update)
            if hasattr(kind, "set_lr"):
                intercept(kind, "set_lr", self._on_set_rate)

    def _on_set_rate(self, original: Any, optimizer: Any, *args: Any, **kwargs: Any) -> None:
        original(optimizer, *args, **kwargs)
        if id(optimizer) in self._tracked:
            self._tracked[id(optimizer)].is_set_by_script = True

    def _on_update(self, original: Any, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        if not framework.in_dygraph_mode():
            return original(optimizer, *args, **kwargs)
        self._scheduler_calls.update(current_stack()[:1])
        return self.on_eager_update(original, optimizer, *args, **kwargs)

    def _on_pass(self, original: Any, optimizer: Any, pairs: Any, *args: Any, **kwargs: Any) -> Any:
        # Before the pass, in which an optimizer may step its own scheduler.
        position = schedules.position(optimizer._learning_rate)
        ops = original(optimizer, pairs, *args, **kwargs)
        with self._session.internal_work():
            self._track(optimizer)
            tracked = self._tracked[id(optimizer)]
            listed = pairs["params"] if isinstance(pairs, dict) else pairs
            parameters = [parameter for parameter, gradient in listed if gradient is not None]
            if framework.in_dygraph_mode():
                tracked.parameters = {id(parameter): parameter for parameter in parameters}
                used = optimizer._global_learning_rate()
                rate = optimizer.get_lr() if used is None else used.numpy().item(0)
                self.note_update(tracked, list(tracked.parameters), float(rate), position)
            else:
                tracked.parameters.update({parameter.name: parameter for parameter in parameters})
                tracked.rate_variable = getattr(optimizer._global_learning_rate(), "name", None)
                tracked.program = base.default_main_program()
                owner = tracked, tracked.rate_variable
                self._owners.update({self._signature(op.desc): owner for op in ops or ()})
        return ops

    def _signature(self, op: Any) -> tuple[str, ...]:
        return (op.type(), *sorted(op.input_arg_names()))

    def owner_of(self, op: Any) -> tuple[Tracked | None, str | None]:
        """With the variable that holds its rate, of which an optimizer has one in each program."""
        return self._owners.get(self._signature(op), (None, None))

    def note_update(self, tracked: Tracked, keys: list[Any], rate: float | None, position: int) -> None:
        recording = self._session.recording
        entry = recording.optimizers[tracked.number]
        if tracked.last_step != recording.updates:
            tracked.last_step = recording.updates
            entry.updates += 1
            tracked.positions.append(position)
            if rate is not None:
                self._session.step.rates[tracked.number] = rate
        for key in keys:
            number = self._weights.number(key)
            if number is not None and number not in entry.settings:
                entry.settings[number] = _settings(tracked.optimizer, tracked.parameters[key])

    def saw_program(self, executor: Any, scope: Any) -> None:
        for tracked in self._tracked.values():
            if tracked.last_step == self._session.recording.updates:
                tracked.last_run = executor, scope

    def _close(self) -> None:
        reference = self._session.reference
        points = {
            ahead for other in (reference.optimizers if reference else ()) for ahead in other.curve or ()
        }
        for tracked in self._tracked.values():
            entry = self._session.recording.optimizers[tracked.number]
            scheduler = tracked.optimizer._learning_rate
            if not entry.updates:
                continue
            if schedules.is_scheduler(scheduler):
                # The script may have left its own guard by now.
                with base.dygraph.guard(self._session.place):
                    schedules.trace_scheduler(entry, scheduler, tracked.positions, points)
                entry.unreached_steps = schedules.unreached_steps(self._scheduler_calls)
            elif tracked.last_run and tracked.rate_variable:
                graph = tracked.rate_variable, tracked.program, *tracked.last_run
                with static_mode():
                    schedules.trace_graph(entry, *graph, self._session.place, points)
            elif isinstance(scheduler, float) and not tracked.is_set_by_script:
                entry.curve = dict.fromkeys(points or schedules.POINTS, scheduler)
