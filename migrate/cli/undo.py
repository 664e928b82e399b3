"""`paddle-migrate undo`"""

import sys
from pathlib import Path

import click

from ..project import originals
from ..report.migration import counted, shown
from ..report.terminal import say


@click.command()
@click.argument("path", type=click.Path(path_type=Path, readable=False))
@click.option("--force", is_flag=True, help="Restore even the files that were edited since.")
def undo_command(path: Path, force: bool) -> None:
    """Put back the originals of a file or folder that was migrated in place."""
    undone = originals.undo(path, force=force)
    for file in undone.edited:
        say(f"{shown(file)} was edited after it was migrated, and keeps those edits: --force discards them.")
    say(f"{counted(len(undone.restored), 'file')} restored.")
    sys.exit(int(bool(undone.edited)))
