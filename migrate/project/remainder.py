"""The old code that a run leaves, though imports connect it to what the run migrates."""

from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from ..transforms import Finding, Outcome, Selection, asks_for_release
from .discovery import Sources
from .provenance import Provenance
from .signs import Sign, places_of
from .sources import SourceFile
from .stages import sign_of_stages

_LEFT_BEHIND = "names no fluid, but has to change with the code that imports connect it to. Migrate it too."


class Remainder:
    """`try_out` migrates some files in memory."""

    def __init__(
        self, sources: Sources, past: Provenance, try_out: Callable[[Collection[Path]], Outcome]
    ) -> None:
        self._sources, self._past, self._try_out = sources, past, try_out
        self._would_change: dict[Path, bool] = {}

    def changing(self, paths: Collection[Path]) -> list[Path]:
        """Those that a run on them would change."""
        if untried := [path for path in paths if path not in self._would_change]:
            texts = self._try_out(untried).texts
            self._would_change |= {p: self._past.files[p].differs_in(texts) for p in untried}
        return [path for path in paths if self._would_change[path]]

    def to_name(self, chosen: Collection[Path]) -> tuple[list[Path], list[Finding]]:
        """Tied to these files: those that name fluid, and those that would fail in silence once none does."""
        with_fluid: list[Path] = []
        others: list[Path] = []
        for family in self._past.old_code_tied_to(chosen):
            rest = [path for path in family if not self._sources.is_excluded(path)]
            with_fluid += (found := [path for path in rest if self._past.files[path].names_fluid])
            others += [] if found else rest
        return sorted(with_fluid), [Finding("todo", p, 0, _LEFT_BEHIND) for p in self.changing(others)]

    def open_questions(self, chosen: Collection[Path], outcome: Outcome) -> tuple[set[Path], list[Finding]]:
        """The files that wait for their release to be named, and the first question, which serves them all.

        They stay as they are, since a result would not show that no answer came. A run on a part of a
        family asks what a run on the whole would.
        """
        past, questions = self._past, [*filter(asks_for_release, outcome.findings)]
        if not (questions or past.old_code.difference(chosen)):
            return set(), []
        families = [family for family in past.families if not family.isdisjoint(chosen)]
        undated = (family for family in families if not any(past.originals[p].imports_fluid for p in family))
        beside = (past.old_code.intersection(family).difference(chosen) for family in undated)
        if others := [path for paths in beside for path in paths if not self._sources.is_excluded(path)]:
            questions += filter(asks_for_release, self._try_out(others).findings)
        asked = {question.path for question in questions}
        asking = {path for path, file in past.files.items() if not asked.isdisjoint(file.texts)}
        waiting = asking.union(*(family for family in families if family & asking))
        return waiting.intersection(chosen), sorted(questions, key=lambda question: question.path)[:1]

    def signs(
        self,
        taken: Collection[Path],
        results: Mapping[Path, SourceFile],
        outdated: Collection[Path],
        may_wait: Callable[[Path], bool],
    ) -> Iterator[tuple[Path, Sign | None]]:
        """Whether each of the changed files and of the signed ones near them is now migrated in part.

        Only a file that changes gains a sign, so that one that was deleted stays away.
        """
        past = self._past
        files = {path: file for path, file in past.files.items() if file.sign} | {**results}
        if not files:
            return
        unread = {path: text for path, text in self._sources.excluded_importers().items() if may_wait(path)}
        for family in past.families_with(unread):
            members = family & files.keys()
            if not members or family.isdisjoint(taken):
                continue
            old = {*filter(may_wait, (family & past.old_code) - members)}
            has_fluid, unnamed = self._waiting_among(old, taken)
            unnamed += [*family.intersection(unread), *filter(may_wait, family.intersection(outdated))]
            before = places_of(unnamed, members | (family & past.lineages.keys()))
            if past.selection != Selection():  # It shows only a part of what has to change.
                signs = filter(None, (past.files[path].sign for path in members))
                earlier = {place for sign in signs for place in sign.before}
                rest = old.difference(taken if past.finishes_files else ())
                before |= {place for place in earlier if any(p.is_relative_to(place) for p in rest)}
            for path in members:
                own = sign_of_stages(files[path], past.selections(path, path in taken))
                waits = own or has_fluid or before
                yield path, Sign(None, own.lacking if own else (), before) if waits else None

    def _waiting_among(self, old: set[Path], taken: Collection[Path]) -> tuple[bool, list[Path]]:
        """Whether one of these has fluid for a later run, and those without any that are to change."""
        files, rest = self._past.files, old.difference(taken)
        with_fluid = {path for path in old if files[path].names_fluid}
        is_stage = self._past.selection != Selection()
        left = (files[path] for path in with_fluid if is_stage or path in rest)
        has_fluid = any(file.imports_fluid and not file.has_ignore_comment for file in left)
        changing = {*self.changing(rest - with_fluid if has_fluid else rest)}
        return has_fluid or bool(changing & with_fluid), [*changing - with_fluid]
