"""`--to dygraph`: static models become Layers, and Executor loops become eager loops."""

from collections.abc import Iterable, Sequence

from ..pipeline import File, Outcome, migrate_files
from ..rule import Rule


def lift_files(files: Sequence[File], own_rules: Iterable[Rule] = ()) -> Outcome:
    return migrate_files(files, own_rules)
