"""What the verifier asks of one side, and what that side writes down."""

from __future__ import annotations

import os
import pickle
from dataclasses import dataclass, field
from typing import Any, Tuple

from .values import Values

# The user's frames as (file, line), innermost first.
Stack = Tuple[Tuple[str, int], ...]

# The step number of tensors from the added evaluation-mode pass.
EVALUATION = -10
# Among a parameter's settings: its own multiple of the optimizer's rate.
RATE_FACTOR = "learning-rate factor"


@dataclass
class Job:
    folder: str
    root: str
    script: str
    args: list[str]
    steps: int
    gpu: bool
    model: str | None = None
    inputs: str | None = None
    # The folder of the recording whose weights this run takes over.
    reference: str | None = None
    # Pairs of parameter numbers, (own, reference). None pairs them by shape and first use.
    pairing: list[tuple[int, int]] | None = None
    seed: int = 0
    inject_data: bool = False
    keep_order: bool = False
    jitter: bool = False
    # 1 if only this side's batch norm may be cuDNN's, and -1 if only the reference's may be.
    cudnn_side: int = 0


@dataclass
class Tensor:
    """`role` is "data", "value" (an operator's result), "loss" or "output" (read by the script).

    `stops` holds the inputs to which no gradient goes back, each with the line that cut it off.
    """

    role: str
    op: str
    values: Values
    stack: Stack
    step: int
    run: int
    inputs: tuple[int, ...] = ()
    parameters: tuple[int, ...] = ()
    stops: dict[int, Stack] = field(default_factory=dict)
    name: str = ""
    epsilon: float | None = None
    file: str | None = None


@dataclass
class Parameter:
    """`draw` is the distribution that the first value came from, if it still is a random draw."""

    name: str
    created: int
    trainable: bool
    stack: Stack
    initializer_stack: Stack
    start: Values
    start_sample: bytes
    draw: tuple[str, float, float] | None
    overwritten: bool
    used: bool
    file: str | None = None
    partner: int | None = None


@dataclass
class Step:
    """Everything up to and including one update. The last step of a recording has no update."""

    gradients: dict[int, Values] = field(default_factory=dict)
    changes: dict[int, Values] = field(default_factory=dict)
    weight_norms: dict[int, float] = field(default_factory=dict)
    gradient_files: dict[int, str] = field(default_factory=dict)
    weight_files: dict[int, str] = field(default_factory=dict)
    rates: dict[int, float] = field(default_factory=dict)
    backward_stack: Stack = ()
    passes: int = 0


@dataclass
class Optimizer:
    """`curve` maps a number of further updates (of epochs, if `per_epoch`) to the rate after them."""

    kind: str
    stack: Stack
    schedule_stack: Stack = ()
    settings: dict[int, dict[str, Any]] = field(default_factory=dict)
    updates: int = 0
    curve: dict[int, float] | None = None
    per_epoch: bool = False
    # The settings of a schedule that follows the loss, and so has no curve.
    plateau: dict[str, str] = field(default_factory=dict)
    # Calls that may advance a scheduler, and that the run did not reach.
    unreached_steps: Stack = ()


@dataclass
class Crash:
    """`in_probe` is set when the verifier's own code failed, not the script."""

    message: str
    stack: Stack
    in_probe: bool = False


@dataclass
class Recording:
    version: str = ""
    tensors: list[Tensor] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    steps: list[Step] = field(default_factory=lambda: [Step()])
    optimizers: list[Optimizer] = field(default_factory=list)
    # Any of "dropout", "random", "adam", "data": what was made equal to the other side.
    aligned: set[str] = field(default_factory=set)
    # Sums of squares: of what aligning epsilon took off Adam's first step, and of that step.
    adam_gap: float = 0.0
    adam_step: float = 0.0
    shuffles: bool = False
    stopped: bool = False
    unsupported: str | None = None
    crash: Crash | None = None
    evaluation_crash: Crash | None = None

    @property
    def updates(self) -> int:
        return len(self.steps) - 1

    def save(self, folder: str) -> None:
        draft = os.path.join(folder, "recording.draft")
        with open(draft, "wb") as stream:
            pickle.dump(self, stream, protocol=4)
        os.replace(draft, os.path.join(folder, "recording"))


class _Reader(pickle.Unpickler):
    """Reads these classes and no others, whatever the writer called this package."""

    def find_class(self, module: str, name: str) -> Any:
        return {c.__name__: c for c in (Values, Tensor, Parameter, Step, Optimizer, Crash, Recording)}[name]


def load(folder: str) -> Recording:
    with open(os.path.join(folder, "recording"), "rb") as stream:
        recording: Recording = _Reader(stream).load()
    return recording
