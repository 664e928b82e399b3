"""`--to dygraph`: static models become Layers, and Executor loops become eager loops.

The static migration runs first and its text is what is lifted, so what cannot be lifted is a working program.
docs/to-dygraph.md is the guide.
"""

from collections.abc import Iterable, Sequence

from ..pipeline import File, Outcome, migrate_files
from ..rule import Rule
from .marks import without_marks
from .project import Lifting


def lift_files(files: Sequence[File], own_rules: Iterable[Rule] = ()) -> Outcome:
    unmarked = [without_marks(file) for file in files]
    return Lifting(files, unmarked, migrate_files(unmarked, own_rules)).outcome()
