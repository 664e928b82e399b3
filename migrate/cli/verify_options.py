"""What `verify` and `--verify` both take: the script's arguments, and where and how it runs."""

from collections.abc import Callable
from typing import Any

import click

from ..project.stated_version import chosen_version
from ..verify.runtimes.recipes import RUNTIME_FOR

_Command = Callable[..., Any]


class WithScriptArguments(click.Command):
    """What follows `--` is the script's, however much it looks like a second path."""

    def runs_script(self, args: list[str]) -> bool:
        return True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args and self.runs_script(args) else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["args"] = args[split + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS]"]


class WithVerifyFlag(WithScriptArguments):
    """With no script to take arguments, `--` only ends the options."""

    def runs_script(self, args: list[str]) -> bool:
        return any(word.partition("=")[0] == "--verify" for word in args[: args.index("--")])


def _release(context: click.Context, option: click.Parameter, value: str) -> str:
    """3 and 3.3.1 both mean 3.3."""
    return {"3": "3.3", "3.3.1": "3.3", "2.6.2": "2.6", "2.4.2": "2.4", "1.8.5": "1.8"}.get(value, value)


_OPTIONS = [
    click.option(
        "--device",
        type=click.Choice(["auto", "gpu", "new-gpu", "cpu"]),
        default="auto",
        help="gpu requires a GPU for both sides, and new-gpu for the new side only. [default: auto]",
    ),
    click.option(
        "--old-paddle",
        metavar="1.8|2.4|2.6",
        default="auto",
        callback=_release,
        help="The old side's Paddle. [default: the one that its code is for]",
    ),
    click.option(
        "--new-paddle",
        metavar="2.6|3.3",
        default="2.6",
        callback=_release,
        help="The new side's Paddle. [default: 2.6]",
    ),
    click.option("--old-python", metavar="PYTHON", help="Your own interpreter for the old side."),
    click.option("--new-python", metavar="PYTHON", help="Your own interpreter for the new side."),
    click.option("--with", "packages", multiple=True, metavar="PACKAGE", help="Install this for both sides."),
    click.option(
        "--requirements/--no-requirements",
        default=True,
        help="Install what requirements.txt lists, and well-known imports. [default: yes]",
    ),
    click.option("--yes", is_flag=True, help="Download a runtime of several gigabytes without asking."),
    click.option(
        "--isolation",
        type=click.Choice(["auto", "overlay", "landlock", "python"]),
        default="auto",
        help="How your files are protected from the scripts. [default: the first that the kernel offers]",
    ),
    click.option(
        "--allow-programs", is_flag=True, help="Allow programs and C code that could change your files."
    ),
]


def runtime_options(command: _Command) -> _Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def take_verify_options(options: dict[str, Any]) -> dict[str, Any]:
    """Moves them out of a rewrite's options."""
    context = click.get_current_context()
    names = [parameter.name for parameter in click.command()(runtime_options(lambda: None)).params]
    for option in context.command.params:
        is_given = context.get_parameter_source(option.name or "") is click.core.ParameterSource.COMMANDLINE
        if option.name in names and is_given and not context.params["script"]:
            raise click.UsageError(f"{option.opts[0]} goes with --verify")
    taken = {name: options.pop(name) for name in ["args", *names] if name}
    if options["from_"] and taken["old_paddle"] == "auto":
        taken["old_paddle"] = RUNTIME_FOR[chosen_version(options["from_"]).release]
    return taken
