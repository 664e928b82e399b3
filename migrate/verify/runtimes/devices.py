"""Choosing the GPU for each side where its Paddle has kernels for the card, and the CPU otherwise."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ...errors import MigrateError
from . import build as runtimes

# The compute capabilities that each wheel was compiled for. Neither holds PTX for later cards.
_KERNELS = {
    "old": ((3, 0), (3, 5), (5, 0), (5, 2), (6, 0), (6, 1), (7, 0), (7, 5)),
    "new": ((6, 1), (7, 0), (7, 5), (8, 0), (8, 6)),
}
_RECIPES = {"old": (runtimes.OLD, runtimes.OLD_GPU), "new": (runtimes.NEW, runtimes.NEW_GPU)}
_TRIAL = Path(__file__).parents[1] / "probe" / "gpu_trial.py"
_TRIAL_SECONDS = 180


@dataclass(frozen=True)
class Card:
    uuid: str
    name: str
    capability: tuple[int, int]


@dataclass(frozen=True)
class Runtime:
    """`why_not_gpu` is set when the GPU was wanted and the CPU is used."""

    side: str
    python: Path
    card: Card | None = None
    why_not_gpu: str | None = None

    def environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}
        if self.card is None:
            return {**inherited, "CUDA_VISIBLE_DEVICES": ""}
        libraries = [str(runtimes.library_folder(self.python)), os.environ.get("LD_LIBRARY_PATH", "")]
        return {
            **inherited,
            "CUDA_VISIBLE_DEVICES": self.card.uuid,
            "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries)),
            "NVIDIA_TF32_OVERRIDE": "0",
            "FLAGS_cudnn_deterministic": "1",
            "FLAGS_embedding_deterministic": "1",
            # By default each side would claim 92% of the card's memory.
            "FLAGS_allocator_strategy": "auto_growth",
        }


class NoGpu(Exception):
    """Why a side cannot use the GPU."""


def _visible_cards() -> list[Card]:
    if not shutil.which("nvidia-smi"):
        raise NoGpu("no NVIDIA card was found")
    query = ["nvidia-smi", "--query-gpu=index,uuid,name,compute_cap", "--format=csv,noheader"]
    try:
        done = subprocess.run(query, capture_output=True, text=True, timeout=30, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoGpu(f"nvidia-smi did not answer: {error}") from error
    reply = " ".join((done.stdout or done.stderr).split())[:200]
    cards = {}
    try:
        for line in done.stdout.strip().splitlines():
            index, uuid, name, capability = (field.strip() for field in line.split(","))
            major, minor = map(int, capability.split("."))
            cards[index] = Card(uuid, name, (major, minor))
    except ValueError:
        raise NoGpu(f"nvidia-smi names no usable card: {reply}") from None
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(cards)).split(",")
    visible = [
        card
        for entry in filter(None, map(str.strip, wanted))
        for index, card in cards.items()
        if entry == index or (entry.startswith("GPU-") and card.uuid.startswith(entry))
    ]
    if not visible:
        raise NoGpu(
            "CUDA_VISIBLE_DEVICES hides every card" if cards else f"nvidia-smi lists no card: {reply}"
        )
    return visible


def card_for(side: str) -> Card:
    """Code compiled for one capability runs on later minor versions of the same major one."""
    cards = _visible_cards()
    for card in cards:
        major, minor = card.capability
        if any(major == built[0] and minor >= built[1] for built in _KERNELS[side]):
            return card
    major, minor = cards[0].capability
    raise NoGpu(f"{_RECIPES[side][1].paddle} has no kernels for the {cards[0].name} (sm_{major}{minor})")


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


def _on_gpu(side: str, python: Path | None) -> Runtime:
    card = card_for(side) if python is None else _visible_cards()[0]
    try:
        runtime = Runtime(side, python or runtimes.build(_RECIPES[side][1]), card)
    except MigrateError as error:
        raise NoGpu(str(error)) from error
    _try_kernels(runtime)
    return runtime


def choose(device: str, pythons: dict[str, Path | None]) -> dict[str, Runtime]:
    """A runtime for "old" and for "new". An interpreter in `pythons` is used in place of ours."""
    chosen, side = {}, "old"
    try:
        # Refuse before the first download if either side is bound to be refused.
        for side, python in pythons.items():
            if device == "gpu" and python is None:
                card_for(side)
        for side, python in pythons.items():
            why_not_gpu = None
            try:
                if device != "cpu":
                    chosen[side] = _on_gpu(side, python)
                    continue
            except NoGpu as reason:
                if device == "gpu":
                    raise
                why_not_gpu = str(reason)
            chosen[side] = Runtime(side, python or runtimes.build(_RECIPES[side][0]), why_not_gpu=why_not_gpu)
    except NoGpu as reason:
        raise MigrateError(f"the {side} side cannot run on the GPU: {reason}. Try --device auto.") from None
    return chosen
