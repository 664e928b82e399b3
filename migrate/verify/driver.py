"""Sets up one verification: resolves both scripts, picks runtimes and a guard, and runs them."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import MigrateError
from .compare.comparison import Tolerance
from .conclusion import conclude
from .guard.isolation import choose_isolation
from .inputs import load_inputs
from .notebook_script import needs_ipython
from .old_code import examine
from .options import Options, interpreter
from .result import Verification
from .runner import Request, Runner
from .runtimes import devices
from .runtimes.devices import Needs
from .runtimes.packages import Packages, listed_in, with_well_known
from .sides import Side, Target, as_script, resolve, split_model


def _packages(sides: Iterable[Side], imports: set[str], options: Options) -> Packages:
    """For both sides alike. A project's list is the nearest one above its script."""
    listed: list[str] = []
    for side in sides:
        files = (side.root / folder / "requirements.txt" for folder in side.script.parents)
        if options.requirements and (file := next(filter(Path.is_file, files), None)):
            listed += listed_in(file)
        if side.notebook and needs_ipython(side.notebook):
            listed.append("ipython")
    if options.requirements:
        listed = with_well_known(listed, imports)
    return Packages(tuple(options.packages), tuple(dict.fromkeys(listed)))


def _verify_on(
    device: str, needs: Sequence[Needs], request: Request, yes: bool, folder: Path
) -> Verification:
    runtimes = devices.choose(device, needs, yes)
    result = conclude(Runner(request, runtimes, folder / device).run(), request, runtimes)
    if result.verdict == "same" or not any(runtime.card for runtime in runtimes.values()):
        return result
    # GPU kernels round differently, so only the CPU can tell a wrong migration from a kernel.
    on_cpu = _verify_on("cpu", needs, request, yes, folder)
    finding = f"With the GPU ({', '.join(f'{side}: {name}' for side, name in result.devices.items())})"
    finding += f' the verdict was "{result.verdict}": {result.reason}.'
    if devices.GPU_REQUIRED[device]:
        return replace(
            result, notes=(*result.notes, f'Repeated on the CPU, the verdict is "{on_cpu.verdict}".')
        )
    return replace(on_cpu, notes=(f"{finding} This result is from a repeat on the CPU.", *on_cpu.notes))


def run_verification(old: Target, new: Target | None, options: Options) -> Verification:
    if os.name != "posix":
        raise MigrateError("verifying needs Linux or macOS. On Windows, use WSL")
    old_path, old_model = split_model(old)
    new_path, new_model = (None, old_model) if new is None else split_model(new)
    if len({bool(old_model), bool(new_model), bool(options.inputs)}) > 1:
        raise MigrateError(
            "a model is named as FILE:NAME on each side, together with --input; a script needs neither"
        )
    old_python, new_python = interpreter(options.old_python), interpreter(options.new_python)
    arrays = load_inputs(options.inputs)
    try:
        old_side, new_side = resolve(old_path, new_path)
        with tempfile.TemporaryDirectory(prefix="paddle-migrate-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch).resolve()
            np.savez(folder / "inputs.npz", *arrays)
            old_code = examine(old_side, folder / "old code")
            old_paddle = old_code.paddle if options.old_paddle == "auto" else options.old_paddle
            sides = {"old": as_script(old_code.side), "new": as_script(new_side)}
            packages = _packages(sides.values(), old_code.imports, options)
            needs = [
                Needs("old", old_paddle, old_python, packages),
                Needs("new", options.new_paddle, new_python, packages),
            ]
            request = Request(
                sides=sides,
                models={"old": old_model, "new": new_model},
                inputs=folder / "inputs.npz",
                args=[str(arg) for arg in options.args],
                steps=options.steps,
                timeout=options.timeout,
                tolerance=Tolerance(options.rtol, options.atol),
                isolation=choose_isolation(
                    options.isolation, options.allow_programs, sides.values(), folder / "trials"
                ),
            )
            result = _verify_on(options.device, needs, request, options.yes, folder)
            return replace(result, notes=(*old_code.notes, *result.notes))
    except OSError as error:
        raise MigrateError(f"could not verify: {error}") from error
