"""Choosing the GPU for each side where its Paddle has kernels for the card, and the CPU otherwise."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import MigrateError
from .build import build, check_machine, library_folder
from .cards import Card, NoGpu, visible_cards
from .packages import Packages, add_packages
from .recipes import ON_CPU, ON_GPU, Recipe

# The values of --device, each with the sides that must not fall back to the CPU.
GPU_REQUIRED = {"auto": (), "gpu": ("old", "new"), "new-gpu": ("new",), "cpu": ()}
_TRIAL = Path(__file__).parents[1] / "probe" / "gpu_trial.py"
_TRIAL_SECONDS = 180


@dataclass(frozen=True)
class Needs:
    """What one side runs on: our runtime for the release `paddle`, or else the user's own `python`."""

    side: str
    paddle: str
    python: Path | None = None
    packages: Packages = field(default_factory=Packages)


@dataclass(frozen=True)
class Runtime:
    """`why_not_gpu` is set when the GPU was wanted and the CPU is used."""

    side: str
    python: Path
    card: Card | None = None
    why_not_gpu: str | None = None
    added_packages: Path | None = None

    def environment(self) -> dict[str, str]:
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}
        # A script's `python prepare.py` then gets this runtime too.
        folders = {"PATH": self.python.parent, "LD_LIBRARY_PATH": library_folder(self.python)}
        for name, folder in folders.items():
            if folder.is_dir():
                environment[name] = os.pathsep.join(filter(None, [str(folder), environment.get(name)]))
        if self.card is None:
            return {**environment, "CUDA_VISIBLE_DEVICES": ""}
        return {
            **environment,
            "CUDA_VISIBLE_DEVICES": self.card.uuid,
            "NVIDIA_TF32_OVERRIDE": "0",
            "FLAGS_cudnn_deterministic": "1",
            "FLAGS_embedding_deterministic": "1",
            # By default each side would claim 92% of the card's memory.
            "FLAGS_allocator_strategy": "auto_growth",
        }


def card_for(paddle: str) -> tuple[Card, Recipe]:
    """For a card of unknown capability, the trial kernel decides."""
    cards = visible_cards()
    for card in sorted(cards, key=lambda card: card.capability is None):
        for recipe in ON_GPU[paddle]:
            if card.capability is None or recipe.runs_on(card.capability):
                return card, recipe
    reason = f"our runtime of Paddle {paddle} has no kernels for the {cards[0]}"
    if paddle == "2.6" and any(recipe.runs_on(cards[0].capability or (0, 0)) for recipe in ON_GPU["3.3"]):
        reason += ", which dygraph code can use with --new-paddle 3.3"
    raise NoGpu(reason)


def _try_kernels(runtime: Runtime) -> None:
    """In a child, because a missing library or card ends the process and raises nothing."""
    try:
        done = subprocess.run(
            [runtime.python, "-I", _TRIAL],
            env=runtime.environment(),
            capture_output=True,
            text=True,
            errors="replace",
            stdin=subprocess.DEVNULL,
            timeout=_TRIAL_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoGpu(f"a trial kernel did not run: {error}") from error
    if done.returncode:
        last_line = next(reversed(done.stderr.strip().splitlines()), "no message")
        raise NoGpu(f"a trial kernel failed with status {done.returncode}: {last_line.strip()[:300]}")


def _on_gpu(needs: Needs, agreed: bool) -> Runtime:
    if needs.python:
        runtime = Runtime(needs.side, needs.python, visible_cards()[0])
    else:
        card, recipe = card_for(needs.paddle)
        try:
            runtime = Runtime(
                needs.side, build(recipe, f"running the {needs.side} side on the {card.name}", agreed), card
            )
        except MigrateError as error:
            raise NoGpu(str(error)) from error
    _try_kernels(runtime)
    return runtime


def _refusal(side: str, reason: NoGpu) -> MigrateError:
    other = "new-gpu" if side == "old" else "auto"
    return MigrateError(f"the {side} side cannot run on the GPU: {reason}. Try --device {other}.")


def _runtime(needs: Needs, device: str, agreed: bool) -> Runtime:
    why_not_gpu, is_required = None, needs.side in GPU_REQUIRED[device]
    try:
        if device != "cpu":
            return _on_gpu(needs, agreed)
    except NoGpu as reason:
        if is_required:
            raise _refusal(needs.side, reason) from None
        why_not_gpu = str(reason)
    python = needs.python or build(ON_CPU[needs.paddle], f"the {needs.side} side", agreed)
    return Runtime(needs.side, python, why_not_gpu=why_not_gpu)


def choose(device: str, sides: Sequence[Needs], agreed: bool = False) -> dict[str, Runtime]:
    """A runtime for each side. `agreed` stands for the user's yes to every large download."""
    # Refuse before the first download if either side is bound to be refused.
    for needs in sides:
        try:
            if needs.python is None:
                check_machine(ON_CPU[needs.paddle])
            if needs.side in GPU_REQUIRED[device]:
                if needs.python:
                    visible_cards()
                else:
                    card_for(needs.paddle)
        except NoGpu as reason:
            raise _refusal(needs.side, reason) from None
    chosen = {}
    for needs in sides:
        runtime = _runtime(needs, device, agreed)
        chosen[needs.side] = replace(runtime, added_packages=add_packages(runtime.python, needs.packages))
    return chosen
