"""The command line: a thin layer on the library. The patch goes to stdout, and all else to stderr."""

import sys
from functools import partial
from pathlib import Path

import click

from . import originals
from .errors import MigrateError
from .planning import Plan, Target, plan, root_of
from .report import counted, shown, summary

_PATH = click.Path(path_type=Path)
_PYTHON = click.Path(path_type=Path, dir_okay=False)
_EPILOG = """\b
Other commands, each with its own --help:
  paddle-migrate verify SCRIPT | OLD NEW | FILE:NAME
  paddle-migrate undo PATH
  paddle-migrate explain API | -

Exit status: 0 if nothing is left for a person; 1 if work is left or the numbers differ;
2 for a bad call, or if nothing could be done or verified."""


def _say(text: str) -> None:
    click.echo(text, err=True)


@click.command(epilog=_EPILOG, no_args_is_help=True)
@click.argument("paths", nargs=-1, required=True, type=_PATH, metavar="PATH...")
@click.option("--dry-run", "--diff", is_flag=True, help="Print a patch and write nothing.")
@click.option("--out", type=_PATH, metavar="DIR", help="Write a migrated copy instead.")
@click.option(
    "--to",
    type=click.Choice(["static", "dygraph"]),
    default="static",
    show_default=True,
    help="What static-graph code becomes.",
)
@click.option(
    "--verify", "script", type=_PATH, metavar="SCRIPT", help="Then verify this script, a path inside PATH."
)
@click.option("--old-python", type=_PYTHON, help="Verify with this Python, which has Paddle 1.8.5.")
@click.option("--new-python", type=_PYTHON, help="Verify with this Python, which has Paddle 2.6.2.")
@click.version_option(package_name="paddle-migrate", prog_name="paddle-migrate")
def rewrite_command(
    paths: tuple[Path, ...],
    dry_run: bool,
    out: Path | None,
    to: Target,
    script: Path | None,
    **pythons: Path | None,
) -> None:
    """Rewrite fluid 1.x files and folders for Paddle 2.6, keeping the originals in .paddle-migrate/."""
    if dry_run and out:
        raise click.UsageError("--dry-run writes nothing, so it cannot go with --out")
    if any(pythons.values()) and not script:
        raise click.UsageError("--old-python and --new-python go with --verify")
    migration = plan(*paths, to=to)
    located = _locate(script, migration) if script else None
    if dry_run:
        click.echo(migration.diff().encode(errors="surrogateescape"), nl=False)
    elif out and migration.files_read:
        migration.write_copy(out)
    else:
        migration.apply()
    _say(summary(migration, not dry_run, partial(migration.copy_path, folder=out) if out else Path))
    status = migration.exit_code
    if located and status != 2:
        root, inside = located
        status = max(status, _verify(migration, root, inside, not (dry_run or out), **pythons))
    sys.exit(status)


def _locate(script: Path, migration: Plan) -> tuple[Path, Path]:
    """The folder that holds the script, and the script's path from there."""
    for root in map(root_of, migration.paths):
        for candidate in ((root / script).resolve(), script.resolve()):
            if candidate.is_file() and candidate.is_relative_to(root):
                return root, candidate.relative_to(root)
    raise MigrateError(f"--verify: there is no {script} inside {', '.join(map(shown, migration.paths))}")


def _verify(migration: Plan, root: Path, script: Path, in_place: bool, **pythons: Path | None) -> int:
    from .verify import Side
    from .verify.command import run_and_report

    changes = {
        c.path.relative_to(root).as_posix(): c for c in migration.changes if c.path.is_relative_to(root)
    }
    # What an earlier run migrated in place has its original in the store.
    store = originals.Store(root)
    before = {name: store.original(name) for name in store.history}
    if not in_place:
        before = {name: change.before for name, change in changes.items()} | before
    after = {name: change.after for name, change in changes.items()}
    return run_and_report(Side(root, script, before), Side(root, script, after), **pythons)


@click.command()
@click.argument("path", type=_PATH)
@click.option("--force", is_flag=True, help="Restore even the files that were edited since.")
def undo_command(path: Path, force: bool) -> None:
    """Put back the originals of a file or folder that was migrated in place."""
    undone = originals.undo(path, force=force)
    for file in undone.edited:
        _say(f"{shown(file)} was edited after it was migrated, and keeps those edits: --force discards them.")
    _say(f"{counted(len(undone.restored), 'file')} restored.")
    sys.exit(int(bool(undone.edited)))


def _command(name: str) -> click.Command | None:
    if name in ("verify", "explain"):
        from .verify.command import explain_command, verify_command

        return verify_command if name == "verify" else explain_command
    return undo_command if name == "undo" else None


def main(arguments: list[str] | None = None) -> None:
    """A first word that names no command is a path: write ./verify for a folder of that name."""
    arguments = sys.argv[1:] if arguments is None else arguments
    command = _command(arguments[0]) if arguments else None
    try:
        if command:
            command.main(arguments[1:], f"paddle-migrate {arguments[0]}")
        else:
            rewrite_command.main(arguments, "paddle-migrate")
    except MigrateError as error:
        _say(f"Error: {error}")
        sys.exit(2)
