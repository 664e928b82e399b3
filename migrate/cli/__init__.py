"""The command line: a thin layer on the library. The patch goes to stdout, and all else to stderr."""

import atexit
import gc
import sys

from ..errors import MigrateError
from ..report.terminal import say
from ..transforms import RuleError
from .check_gpu import check_gpu_command
from .explain import explain_command
from .rewrite import rewrite_command
from .undo import undo_command
from .verify import verify_command

# Nearly all that a run makes lives to its end, so Python's default of 700 only costs time.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
_COMMANDS = {
    "check-gpu": check_gpu_command,
    "explain": explain_command,
    "undo": undo_command,
    "verify": verify_command,
}


def main(arguments: list[str] | None = None) -> None:
    """A first word that names no command is a path: write ./verify for a folder of that name."""
    if arguments is None:
        arguments = sys.argv[1:]
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # There is no point in collecting on the way out.
    try:
        if arguments and arguments[0] in _COMMANDS:
            _COMMANDS[arguments[0]].main(arguments[1:], f"paddle-migrate {arguments[0]}")
        else:
            rewrite_command.main(arguments, "paddle-migrate")
    except (MigrateError, RuleError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2)
