"""What changed round Paddle: Python itself, and the libraries that every project uses."""

from ...analysis.modules import Module
from ...analysis.project import Project
from ...engine.rewrite import Rewrite
from . import (
    division,
    library_calls,
    python2_bytes,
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


def has_python2_habit(project: Project, module: Module) -> bool:
    """Whether something fails on Python 3 that does not mark the whole program as Python 2."""
    return bool(
        python2_imports.implicit_imports(project.modules, module)
        or python2_bytes.opens_binary_data_as_text(project, module)
        or python2_remnants.shows_python2(project, module)
    )
