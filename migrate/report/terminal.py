"""What a person at a terminal sees and answers: the patch in colour, progress, and the review."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from ..planning import Plan, patch_of
from ..project.planner import Change
from ..project.workers import Progress
from .migration import shown

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")
# A run over fewer files ends before a bar could be read.
_FILES_WORTH_A_BAR = 30
_QUESTION = "Migrate {}? [y]es, [n]o, [a]ll the rest, [q]uit"


def _escape_controls(text: str) -> str:
    """Control characters in a user's file or file name are shown, and not obeyed."""
    return _CONTROLS.sub(lambda found: repr(found.group())[1:-1], text)


def say(text: str) -> None:
    click.echo(_escape_controls(text), err=True)


def write_out(text: str) -> None:
    """To stdout as bytes, so that no locale can change them."""
    click.echo(text.encode(errors="surrogateescape"), nl=False)


def _coloured_line(line: str) -> str:
    if re.match(r"--- (a/|/dev/null)|\+\+\+ b/", line):
        return click.style(line, bold=True)
    return click.style(line, fg=_COLOURS[line[0]]) if line[:1] in _COLOURS else line


def _coloured(patch: str) -> str:
    return "\n".join(map(_coloured_line, _escape_controls(patch).split("\n")))


def _wants_colour(stream_is_terminal: bool) -> bool:
    return stream_is_terminal and not os.environ.get("NO_COLOR")


def print_patch(patch: str) -> None:
    write_out(_coloured(patch) if _wants_colour(sys.stdout.isatty()) else patch)


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("Migrating"), progress.BarColumn(), progress.MofNCompleteColumn()
    # It has no thread of its own, since workers are forked while it shows.
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
    task = bar.add_task("")
    with ExitStack() as shown_bar:

        def update(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if total < _FILES_WORTH_A_BAR:
                return
            if done:
                bar.refresh()
            else:
                shown_bar.enter_context(bar)

        yield update


def reviewed(migration: Plan) -> tuple[Plan, list[Change]]:
    """The plan for the files that were accepted, and the others."""
    asked = [change for change in migration.changes if not change.is_helper_module]
    declined, answer = [], ""
    for change in asked:
        if answer not in ("a", "q"):
            patch = patch_of(migration, change)
            shown_patch = _coloured(patch) if _wants_colour(sys.stderr.isatty()) else _escape_controls(patch)
            click.echo(shown_patch, err=True, nl=False)
            choices = click.Choice(["y", "n", "a", "q", "yes", "no", "all", "quit"], case_sensitive=False)
            question = _QUESTION.format(_escape_controls(shown(change.path)))
            answer = click.prompt(question, type=choices, show_choices=False, err=True)[0]
        if answer in ("n", "q"):
            declined.append(change)
    accepted = [change.path for change in asked if change not in declined]
    return migration.only(accepted) if declined else migration, declined
