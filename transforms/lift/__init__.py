"""`--to dygraph`: static models become Layers, and Executor loops become eager loops.

The static migration runs first and its text is what is lifted, so what cannot be lifted is a working program.
docs/to-dygraph.md is the guide.
"""

from collections.abc import Callable, Sequence

from ..engine.files import File, Outcome
from .project import Lifting


def lift_files(files: Sequence[File], to_static: Callable[..., Outcome]) -> Outcome:
    return Lifting(files, to_static).outcome()
