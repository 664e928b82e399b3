"""`paddle-migrate check-gpu`"""

import platform
import shutil
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import click

from ..errors import MigrateError
from ..planning import plan
from ..verify import Verification, verify
from .verify_options import runtime_options

# Between them: convolutions, batch norm, dropout, attention and a recurrent loop, static and dygraph.
_SAMPLES = ("unet", "classifier", "transformer", "seq2seq")
# A comparison that works must notice one percent more in the loss. This sample runs on Paddle 3 too.
_LOSS, _FAULTY_LOSS = "loss = batch_loss(", "loss = 1.01 * batch_loss("


def _machine() -> Iterator[str]:
    from ..verify.runtimes.cards import NoGpu, ask_driver

    yield f"paddle-migrate {version('paddle-migrate')} on {platform.platform()}"
    try:
        yield ask_driver("--query-gpu=name,driver_version,memory.total", "--format=csv,noheader").strip()
    except NoGpu as reason:
        yield str(reason)


def _scripts(sample: str, has_fault: bool, folder: Path) -> tuple[Path, Path]:
    old, new = folder / "old/train.py", folder / "new/train.py"
    shutil.copytree(str(files("paddle_migrate.samples") / sample), old.parent, copy_function=shutil.copyfile)
    plan(old.parent).write_copy(new.parent)
    if has_fault:
        old.write_text(old.read_text().replace(_LOSS, _FAULTY_LOSS))
    return old, new


def _holds(result: Verification, expected: str) -> bool:
    """A side that crashes "differs" too, and has found nothing."""
    return result.verdict == expected and result.failure is None


def _lines(title: str, result: Verification, expected: str) -> Iterator[str]:
    yield f"\n{'ok' if _holds(result, expected) else 'FAILED'}  {title}: {result.verdict}, {result.reason}"
    for side, device in result.devices.items():
        yield f"    {side}: Paddle {result.versions.get(side, '?')} on {device}"
    for kind in dict.fromkeys(row.kind for row in result.rows):
        yield f"    {kind}: {max(row.difference for row in result.rows if row.kind == kind):.1e}"
    if result.failure:
        yield f"    {result.failure.message}"
    yield from (f"    {note}" for note in result.notes if "CPU" in note)


@click.command("check-gpu")
@click.argument("samples", nargs=-1, type=click.Choice(_SAMPLES), metavar="[SAMPLE]...")
@runtime_options
def check_gpu_command(samples: tuple[str, ...], **options: Any) -> None:
    """Migrate and verify the samples on this machine's card, and print a result that you can send us.

    The new side must run on the card. Exits 0 if each sample is "same" and a planted fault is found.
    """
    click.echo("\n".join(_machine()))
    if options["device"] == "auto":
        options["device"] = "new-gpu"
    samples, failures = samples or _SAMPLES, 0
    cases = [*((sample, "same") for sample in samples), ("transformer", "differs")]
    with tempfile.TemporaryDirectory(prefix="paddle-migrate-") as scratch:
        for sample, expected in cases:
            scripts = _scripts(sample, expected == "differs", Path(scratch, expected, sample))
            try:
                result = verify(*scripts, **options)
            except MigrateError as error:
                click.echo(f"\nFAILED  {sample}: {error}")
                sys.exit(2)
            title = f"{sample} with a planted fault" if expected == "differs" else sample
            click.echo("\n".join(_lines(title, result, expected)))
            failures += not _holds(result, expected)
    click.echo(f"\n{len(cases) - failures} of {len(cases)} checks hold.")
    sys.exit(int(bool(failures)))
