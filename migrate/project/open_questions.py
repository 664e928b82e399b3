"""Code whose release is asked for stays as it is, since a result would not show that no answer came."""

from collections.abc import Callable, Collection
from pathlib import Path

from ..transforms import Finding, Outcome, asks_for_release, module_of
from .provenance import Provenance
from .sources import SourceFile


def open_questions(
    past: Provenance,
    chosen: Collection[Path],
    outcome: Outcome,
    is_excluded: Callable[[Path], bool],
    try_out: Callable[[Collection[Path]], Outcome],
) -> tuple[set[Path], list[Finding]]:
    """The files that wait for an answer, and the first question, since one answer serves them all.

    A run on a part of a family asks what a run on the whole would.
    """
    questions = [*filter(asks_for_release, outcome.findings)]
    if not (questions or past.old_code.difference(chosen)):
        return set(), []
    families = [family for family in past.families if not family.isdisjoint(chosen)]
    undated = (family for family in families if not any(_imports_fluid(past.originals[p]) for p in family))
    beside = (past.old_code.intersection(family).difference(chosen) for family in undated)
    if others := [path for paths in beside for path in paths if not is_excluded(path)]:
        questions += filter(asks_for_release, try_out(others).findings)
    asked = {question.path for question in questions}
    asking = {path for path, file in past.files.items() if not asked.isdisjoint(file.texts)}
    waiting = asking.union(*(family for family in families if family & asking))
    return waiting, sorted(questions, key=lambda question: question.path)[:1]


def _imports_fluid(file: SourceFile) -> bool:
    return file.names_fluid and any(module_of(text).imports_fluid for text in file.texts.values())
