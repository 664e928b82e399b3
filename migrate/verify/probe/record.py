"""The data that the verifier and the probe exchange: a `Job` goes in, and a `Recording` comes out."""

from __future__ import annotations

import os
import pickle
from dataclasses import dataclass, field, replace
from typing import Any, Tuple

from .values import Values

# The user's frames as (file, line), innermost first.
Stack = Tuple[Tuple[str, int], ...]
Site = Tuple[str, int]
# How far a run is, whatever its loops look like: its updates, and the rounds of a model since the last.
Position = Tuple[int, int]

# The step number of tensors from the added evaluation-mode pass.
EVALUATION = -10
SAVE_OPS, LOAD_OPS = {"save", "save_combine"}, {"load", "load_combine"}
# The operators that differ between training and evaluation.
MODE_OPS = ("dropout", "batch_norm")
# Each version draws these with its own generator.
UNSHARED_RANDOM_OPS = {
    *("bernoulli", "multinomial", "poisson", "exponential", "rrelu", "gumbel_softmax", "dirichlet"),
    *("sampling_id", "random_crop", "shuffle_batch", "nce", "sample_logits", "class_center_sample"),
    *("rpn_target_assign", "generate_proposal_labels", "dropout_nd"),
}
# How the message starts where the guard stops a script.
REFUSAL = "paddle-migrate does not let the script"
# Among a parameter's settings: its own multiple of the optimizer's rate.
RATE_FACTOR = "learning-rate factor"


@dataclass
class Job:
    folder: str
    root: str
    script: str
    args: list[str]
    # None runs the script to its end.
    steps: int | None
    gpu: bool
    # A script counts as long once it has computed this many tensors.
    budget: int
    # Where the script's clock starts.
    now: float
    model: str | None = None
    inputs: str | None = None
    # The folder of the recording whose weights this run takes over.
    reference: str | None = None
    # Pairs of parameter numbers, (own, reference). None pairs them by shape and first use.
    pairing: list[tuple[int, int]] | None = None
    seed: int = 0
    inject_data: bool = False
    keep_order: bool = False
    # The share by which the weights that it takes over are changed, which is at least their last bit.
    jitter: float | None = None
    # A repeat of the old side, which shows what changes from run to run.
    is_control: bool = False
    # Where an earlier run began to cut its loops, and whether a range loop jumps to its last value.
    cut_from: Position | None = None
    jump_to_last: bool = True
    # The known faults that this run puts right.
    repairs: list[str] = field(default_factory=list)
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
    # An embedding's padding row, and for a ReLU a hash of where its result is positive.
    padding: int | None = None
    signs: int | None = None
    kept: int | None = None


@dataclass
class Parameter:
    """`draw` is the distribution that the first value came from, if most of it still is a random draw.

    `edits` holds the elements that the script then set, and else zeros. `edited` marks them, as packed bits.
    """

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
    step: int
    kept: int | None = None
    partner: int | None = None
    edits: Values | None = None
    edited: bytes = b""


@dataclass
class Step:
    """Everything up to and including one update. The last step of a recording has no update."""

    gradients: dict[int, Values] = field(default_factory=dict)
    changes: dict[int, Values] = field(default_factory=dict)
    weight_norms: dict[int, float] = field(default_factory=dict)
    kept_gradients: dict[int, int] = field(default_factory=dict)
    kept_weights: dict[int, int] = field(default_factory=dict)
    rates: dict[int, float] = field(default_factory=dict)
    backward_stack: Stack = ()
    passes: int = 0
    loss: float = 0.0

    @property
    def dead_gradient(self) -> float:
        """A gradient this small is only what is left where terms cancel, as for a bias before a softmax."""
        largest = max((values.rms for values in self.gradients.values()), default=0.0)
        return max(1e-5 * largest, min(1e-7 * self.loss, 1e-3 * largest))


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
    # Set where the script asked to exit, with another status than 0.
    status: int | None = None


@dataclass
class Cut:
    """A loop that was ended after `rounds`. `length` is given for a range that jumped to its last value."""

    site: Site
    position: Position
    rounds: int
    length: int | None


@dataclass
class Message:
    """`source` is "script", "thread" (or a forked process), or "library" (or a command that was run)."""

    text: str
    stack: Stack
    step: int
    source: str


@dataclass
class Export:
    """A saved inference model, with its `results` for made-up inputs of `names` and `shapes`.

    Without results it may have an `error`. One that `draws` random numbers is not run.
    """

    stack: Stack
    inputs: int
    outputs: int
    draws: bool
    names: list[str] = field(default_factory=list)
    shapes: list[tuple[int, ...]] = field(default_factory=list)
    results: list[Values] | None = None
    error: str | None = None


@dataclass
class Recording:
    version: str = ""
    tensors: list[Tensor] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    steps: list[Step] = field(default_factory=lambda: [Step()])
    optimizers: list[Optimizer] = field(default_factory=list)
    # What was made equal to the other side.
    aligned: set[str] = field(default_factory=set)
    # Sums of squares: of what aligning epsilon took off Adam's first step, and of that step.
    adam_gap: float = 0.0
    adam_step: float = 0.0
    shuffles: bool = False
    # How many random tensors were drawn, by step and size.
    draws: dict[tuple[int, int], int] = field(default_factory=dict)
    # What the script did that the probe cannot record, with the first line that did it.
    unobserved: dict[str, Stack] = field(default_factory=dict)
    known_faults: dict[str, Stack] = field(default_factory=dict)
    # For each run of a model: whether it was in training mode, and the line that answers for that.
    modes: dict[int, tuple[bool, Stack]] = field(default_factory=dict)
    messages: list[Message] = field(default_factory=list)
    # The texts in which Paddle described its objects, each with what is compared in its place.
    descriptions: dict[str, str] = field(default_factory=dict)
    statements: set[Site] = field(default_factory=set)
    writers: dict[str, Stack] = field(default_factory=dict)
    # With the number of the script's messages in each.
    log_files: dict[str, int] = field(default_factory=dict)
    program_files: set[str] = field(default_factory=set)
    exports: list[Export] = field(default_factory=list)
    cut_from: Position | None = None
    cuts: list[Cut] = field(default_factory=list)
    stopped: bool = False
    unsupported: str | None = None
    crash: Crash | None = None
    evaluation_crash: Crash | None = None

    @property
    def updates(self) -> int:
        return len(self.steps) - 1

    @property
    def work(self) -> int:
        return self.updates + sum(step.passes for step in self.steps)

    @property
    def has_results(self) -> bool:
        return any(t.role in ("loss", "output") and t.step != EVALUATION for t in self.tensors)

    @property
    def is_unfinished(self) -> bool:
        return self.stopped or bool(self.crash and self.crash.status is None)

    def optimizer_of(self, parameter: int) -> Optimizer | None:
        return next((optimizer for optimizer in self.optimizers if parameter in optimizer.settings), None)

    def save(self, folder: str) -> None:
        draft = os.path.join(folder, "recording.draft")
        with open(draft, "wb") as stream:
            # The script's threads may still be running.
            copy = replace(self, statements=self.statements.copy(), descriptions=self.descriptions.copy())
            pickle.dump(copy, stream, protocol=4)
        os.replace(draft, os.path.join(folder, "recording"))


class _Reader(pickle.Unpickler):
    """Reads these classes and no others, whatever the writer called this package."""

    def find_class(self, module: str, name: str) -> Any:
        kinds = Values, Tensor, Parameter, Step, Optimizer, Crash, Cut, Message, Export, Recording
        return {kind.__name__: kind for kind in kinds}[name]


def load(folder: str) -> Recording:
    with open(os.path.join(folder, "recording"), "rb") as stream:
        recording: Recording = _Reader(stream).load()
    return recording
