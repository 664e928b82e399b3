"""Saving and loading."""

from ..analysis.modes import Mode
from ..rule import moved

RULES = [
    moved("io.save_persistables", "paddle.distributed.io.save_persistables", mode=Mode.LAYER),
    moved("io.load_persistables", "paddle.distributed.io.load_persistables", mode=Mode.LAYER),
]
