"""What changed round Paddle: Python itself, and the libraries that every project uses."""

from ...engine.rewrite import Rewrite
from . import (
    division,
    library_calls,
    python2_imports,
    python2_remnants,
    python2_statements,
    python2_text,
    removed_names,
    root_logger,
    zlib_first,
)


def run(rewrite: Rewrite) -> None:
    if not rewrite.project.belongs_to_paddle(rewrite.module):
        return
    # These take whole statements and calls, and claim the names in them.
    python2_text.run(rewrite)
    python2_imports.run(rewrite)
    python2_statements.run(rewrite)
    library_calls.run(rewrite)
    python2_remnants.run(rewrite)
    removed_names.run(rewrite)
    root_logger.run(rewrite)
    division.run(rewrite)
    zlib_first.run(rewrite)
