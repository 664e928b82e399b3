"""Checks the arguments of `verify`, and sees one verification through."""

import math
import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import MigrateError
from .compare.state import Tolerance
from .conclusion import conclude
from .guard.isolation import choose_isolation
from .inputs import load_inputs
from .result import Verification
from .runtimes import devices
from .sides import Target, resolve, split_model
from .trial import Request, Trial

PathLike = str | os.PathLike[str]


def _interpreter(python: PathLike | None) -> Path | None:
    """Not resolved: a virtual environment is known by the place of its link."""
    if python is None:
        return None
    if found := shutil.which(python):
        return Path(found).absolute()
    raise MigrateError(f"{python} is not a Python interpreter that can be run")


def _check_numbers(steps: int, timeout: float, rtol: float | None, atol: float | None) -> None:
    if not isinstance(steps, int) or steps < 1:
        raise MigrateError(f"steps must be a whole number of at least 1, not {steps!r}")
    if not 0 < timeout <= 1e6:
        raise MigrateError(f"timeout must be between 0 and 1,000,000 seconds, not {timeout!r}")
    for name, value in (("rtol", rtol), ("atol", atol)):
        if value is not None and not 0 <= value < math.inf:
            raise MigrateError(f"{name} must be a finite number of at least 0, not {value!r}")


def _verify_on(device: str, pythons: dict[str, Path | None], request: Request, folder: Path) -> Verification:
    runtimes = devices.choose(device, pythons)
    result = conclude(Trial(request, runtimes, folder / device).run(), request, runtimes)
    if result.verdict == "same" or not any(runtime.card for runtime in runtimes.values()):
        return result
    # GPU kernels round differently, so only the CPU can tell a wrong migration from a kernel.
    on_cpu = _verify_on("cpu", pythons, request, folder)
    finding = f"With the GPU ({', '.join(f'{side}: {name}' for side, name in result.devices.items())})"
    finding += f' the verdict was "{result.verdict}": {result.reason}.'
    if device == "gpu":
        return replace(
            result, notes=(*result.notes, f'Repeated on the CPU, the verdict is "{on_cpu.verdict}".')
        )
    return replace(on_cpu, notes=(f"{finding} This result is from a repeat on the CPU.", *on_cpu.notes))


def call(
    old: Target,
    new: Target | None,
    args: Sequence[str],
    steps: int,
    inputs: Sequence[PathLike],
    rtol: float | None,
    atol: float | None,
    device: str,
    timeout: float,
    old_python: PathLike | None,
    new_python: PathLike | None,
    isolation: str,
    allow_programs: bool,
) -> Verification:
    if os.name != "posix":
        raise MigrateError("verifying needs Linux or macOS. On Windows, use WSL")
    _check_numbers(steps, timeout, rtol, atol)
    if device not in ("auto", "gpu", "cpu"):
        raise MigrateError(f"device must be auto, gpu or cpu, not {device!r}")
    if isinstance(args, str) or isinstance(inputs, str | os.PathLike):
        raise MigrateError("args and inputs are lists, with one entry for each argument or input")
    old_path, old_model = split_model(old)
    new_path, new_model = (None, old_model) if new is None else split_model(new)
    if len({bool(old_model), bool(new_model), bool(inputs)}) > 1:
        raise MigrateError(
            "a model is named as FILE:NAME on each side, together with --input; a script needs neither"
        )
    pythons = {"old": _interpreter(old_python), "new": _interpreter(new_python)}
    arrays = load_inputs(inputs)
    try:
        sides = dict(zip(("old", "new"), resolve(old_path, new_path), strict=True))
        with tempfile.TemporaryDirectory(prefix="paddle-migrate-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch).resolve()
            np.savez(folder / "inputs.npz", *arrays)
            request = Request(
                sides=sides,
                models={"old": old_model, "new": new_model},
                inputs=folder / "inputs.npz",
                args=[str(arg) for arg in args],
                steps=steps,
                timeout=timeout,
                tolerance=Tolerance(rtol, atol),
                isolation=choose_isolation(isolation, allow_programs, sides.values(), folder / "trials"),
            )
            return _verify_on(device, pythons, request, folder)
    except OSError as error:
        raise MigrateError(f"could not verify: {error}") from error
