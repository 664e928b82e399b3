"""The options of one verification, checked."""

import math
import os
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import MigrateError
from .guard.sandbox import MODES
from .runtimes.devices import GPU_REQUIRED
from .runtimes.pythons import version_of

PathLike = str | os.PathLike[str]


def _check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise MigrateError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def interpreter(python: PathLike | None) -> Path | None:
    """Not resolved: a virtual environment is known by the place of its link."""
    if python is None:
        return None
    if not (found := shutil.which(python)):
        raise MigrateError(f"{python} is not a Python interpreter that can be run")
    path = Path(found).absolute()
    if (version := version_of(path)) in ("2.7", "3.5", "3.6", "3.7"):
        raise MigrateError(
            f"{python} is Python {version}, and verifying needs 3.8 or later. "
            "Leave the option out: the built-in runtime also runs Python 2 code, and static code for 1.6"
        )
    return path


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `verify`."""

    args: Sequence[str]
    steps: int | None
    inputs: Sequence[PathLike]
    rtol: float | None
    atol: float | None
    device: str
    timeout: float
    old_python: PathLike | None
    new_python: PathLike | None
    old_paddle: str
    new_paddle: str
    packages: Sequence[str]
    requirements: bool
    yes: bool
    isolation: str
    allow_programs: bool

    def __post_init__(self) -> None:
        if self.steps is not None and (not isinstance(self.steps, int) or self.steps < 1):
            raise MigrateError(f"steps must be a whole number of at least 1, not {self.steps!r}")
        if not 0 < self.timeout <= 1e6:
            raise MigrateError(f"timeout must be between 0 and 1,000,000 seconds, not {self.timeout!r}")
        for name, value in (("rtol", self.rtol), ("atol", self.atol)):
            if value is not None and not 0 <= value < math.inf:
                raise MigrateError(f"{name} must be a finite number of at least 0, not {value!r}")
        _check_choice("device", self.device, GPU_REQUIRED)
        _check_choice("old_paddle", self.old_paddle, ("auto", "1.8", "2.4", "2.6"))
        _check_choice("new_paddle", self.new_paddle, ("2.6", "3.3"))
        _check_choice("isolation", self.isolation, ("auto", *MODES))
        if any(isinstance(value, str | os.PathLike) for value in (self.args, self.inputs, self.packages)):
            raise MigrateError("args, inputs and packages are lists, with one entry for each")
