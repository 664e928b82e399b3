"""The options that name an installed package in the place of a path."""

from collections.abc import Callable

import click


def package_options(command: Callable[..., None]) -> Callable[..., None]:
    python = click.option(
        "--python",
        # As a Path, `./python` would lose its dot, and be looked up on PATH.
        type=click.Path(dir_okay=False),
        metavar="EXE",
        help="The Python that has the package. [default: the python on PATH]",
    )
    package = click.option(
        "--package", metavar="NAME", help="Work on this installed package instead of a PATH."
    )
    return package(python(command))
