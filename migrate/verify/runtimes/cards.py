"""The NVIDIA cards that this process may use, as nvidia-smi lists them."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .recipes import Capability

# Drivers before 510 do not give the capability.
_CAPABILITIES_BY_NAME = {
    r"\bK[248]0": (3, 5),
    r"\bM[46]0?\b|GTX 9": (5, 2),
    r"P100": (6, 0),
    r"\bP40?\b|GTX 10|TITAN Xp|Quadro P": (6, 1),
    r"V100|TITAN V": (7, 0),
    r"\bT4\b|GTX 16|RTX 20[678]0|TITAN RTX|Quadro RTX": (7, 5),
    r"\bA(100|800|30)\b": (8, 0),
    r"\bA(2|10G?|16|40)\b|RTX 30|RTX A": (8, 6),
}
_ROW = re.compile(
    r"^\s*(\d+),\s*(GPU-[^\s,]+),\s*(.*?)(?:,\s*(?:(\d+)\.(\d+)|\[?N/A\]?|\[.*\]))?\s*$", re.MULTILINE
)


@dataclass(frozen=True)
class Card:
    """`uuid` is what CUDA_VISIBLE_DEVICES takes: for a slice of a card, its MIG id."""

    uuid: str
    name: str
    capability: Capability | None

    def __str__(self) -> str:
        return f"{self.name} (sm_{self.capability[0]}{self.capability[1]})" if self.capability else self.name


class NoGpu(Exception):
    """Why a side cannot use the GPU."""


def ask_driver(*arguments: str) -> str:
    """A card that has fallen off the bus fails the command, and the others are still listed."""
    if not shutil.which("nvidia-smi"):
        raise NoGpu("no NVIDIA card was found")
    try:
        done = subprocess.run(
            ["nvidia-smi", *arguments],
            capture_output=True,
            errors="replace",
            timeout=30,
            stdin=subprocess.DEVNULL,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoGpu(f"nvidia-smi did not answer: {error}") from error
    return done.stdout or done.stderr


def _capability_by_name(name: str) -> Capability | None:
    return next((known for pattern, known in _CAPABILITIES_BY_NAME.items() if re.search(pattern, name)), None)


def _cards_by_index() -> dict[str, Card]:
    for fields in ("index,uuid,name,compute_cap", "index,uuid,name"):
        reply = ask_driver(f"--query-gpu={fields}", "--format=csv,noheader")
        if rows := _ROW.findall(reply):
            return {
                index: Card(uuid, name, (int(major), int(minor)) if major else _capability_by_name(name))
                for index, uuid, name, major, minor in rows
            }
    raise NoGpu(f"nvidia-smi names no usable card: {' '.join(reply.split())[:200]}")


def _slice(mig_id: str, cards: list[Card]) -> Card | None:
    """The list has each slice below its card. An id of the older form holds its card's."""
    above, found, _ = ask_driver("-L").partition(mig_id)
    owners = re.findall(r"GPU-[\w-]+", mig_id) or re.findall(r"GPU-[\w-]+", above if found else "")
    fitting = [card for card in cards if card.uuid in owners[-1:] or len(cards) == 1]
    return replace(fitting[0], uuid=mig_id) if fitting else None


def _named(entries: list[str], cards: dict[str, Card]) -> Iterator[Card]:
    """As CUDA does, stop at the first entry that names no card."""
    for entry in map(str.strip, entries):
        if entry.startswith("MIG-"):
            card = _slice(entry, list(cards.values()))
        elif entry.startswith("GPU-"):
            card = next((card for card in cards.values() if card.uuid.startswith(entry)), None)
        else:
            card = cards.get(entry)
        if card is None:
            return
        yield card


def visible_cards() -> list[Card]:
    cards = _cards_by_index()
    visible = list(_named(os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(cards)).split(","), cards))
    if not visible:
        raise NoGpu("CUDA_VISIBLE_DEVICES hides every card")
    return visible
