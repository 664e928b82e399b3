"""The old code that a run leaves, though imports connect it to what the run migrates."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from ..errors import MigrateError
from ..transforms import Finding, Selection, SourceVersion
from .discovery import Sources
from .earlier_runs import EarlierRuns, Migrate
from .provenance import Provenance
from .store import short_digest
from .unfinished import NAME, Group, Lists

_LEFT_BEHIND = "names no fluid, but has to change with the code that imports connect it to. Migrate it too."
_ELSEWHERE = (
    "has to be migrated with the original of {}, which is not kept here. Finish in the checkout that has "
    ".paddle-migrate/, or put back the files that {} lists as migrated, as from Git. To go on without "
    "them, which can change numbers, delete that list."
)
_GONE = f"is not here, though {NAME} lists it as waiting. Correct or delete that line."
_OTHER_RELEASE = (
    "{} was migrated as code for Paddle {}, but now {}, and its original is not kept here. Leave that out, "
    "or put back the files that {} lists as migrated, as from Git"
)


def refuse_other_release(lists: Lists, chosen: Collection[Path], given: SourceVersion) -> None:
    """Without the originals, nothing can show that the finished files are right for it too."""
    for group in lists.groups:
        for path in group.lost() if group.files.intersection(chosen) else ():
            if (release := group.releases.get(path, given.release)) != given.release:
                raise MigrateError(_OTHER_RELEASE.format(path, release, given.reason, NAME))


class Remainder:
    def __init__(self, sources: Sources, past: Provenance, earlier: EarlierRuns, run: Migrate) -> None:
        self._sources, self._past, self._earlier, self._run = sources, past, earlier, run
        self._would_change: dict[Path, bool] = {}

    def begun_elsewhere(self, lists: Lists, chosen: Collection[Path]) -> tuple[set[Path], list[Finding]]:
        """The files that this checkout cannot go on with, and what to say about the waiting ones."""
        sources, files, findings = self._sources, set[Path](), []
        for group in lists.groups:
            gone = [path for path in group.waiting if not os.path.lexists(path) and sources.asks_for(path)]
            asked = group.waiting.intersection(chosen)
            if not ((asked or gone) and (lost := group.lost())):
                continue
            ignored = self._ignored(asked)
            if (asked := asked.difference(ignored).union(self._changing(ignored))) or gone:
                files |= group.files
                findings += [Finding("error", p, 0, _ELSEWHERE.format(lost[0].name, NAME)) for p in asked]
                findings += [Finding("error", path, 0, _GONE) for path in gone]
        return files, findings

    def to_name(self, chosen: Collection[Path]) -> tuple[list[Path], list[Finding]]:
        """Tied to these files: those that name fluid, and those that would fail in silence once none does."""
        with_fluid: list[Path] = []
        others: list[Path] = []
        for family in self._past.old_code_tied_to(chosen):
            rest = [path for path in family if not self._sources.is_excluded(path)]
            with_fluid += (found := [path for path in rest if self._sources.files[path].names_fluid])
            others += [] if found else rest
        return sorted(with_fluid), [Finding("todo", p, 0, _LEFT_BEHIND) for p in self._changing(others)]

    def _changing(self, paths: Collection[Path]) -> list[Path]:
        if untried := [path for path in paths if path not in self._would_change]:
            texts = self._earlier.migrate(untried, "static", self._run)[0].texts
            self._would_change |= {p: bool(texts.keys() & self._sources.files[p].texts) for p in untried}
        return [path for path in paths if self._would_change[path]]

    def record(self, lists: Lists, taken: set[Path], changed: set[Path], outdated: Iterable[Path]) -> None:
        """Only a run that changes a file adds to the list, so that one that was deleted stays away."""
        sources, past = self._sources, self._past
        # After a stage that does not finish files, the sign in the changed ones speaks for the others.
        finished = taken - self._ignored(taken - changed) if past.finishes_files else changed
        listed = {path for group in lists.groups for path in group.waiting}
        found: set[Path] = set()
        unread: dict[Path, str] = {}
        if changed:
            rest = set().union(*past.old_code_tied_to(finished if past.finishes_files else taken))
            with_fluid = {path for path in rest if sources.files[path].names_fluid}
            found = (rest & listed) | {p for p in with_fluid if not sources.files[p].has_ignore_comment}
            unread = sources.excluded_importers()
            found.update(self._changing(rest - found), outdated, unread)
        if not (found or listed):
            return
        for family in past.families_with(unread):
            if family & finished:
                migrated = {
                    path: short_digest(original)
                    for path in family - unread.keys()
                    if (original := past.first_version(path, path in changed)) is not None
                }
                waiting = family & found if family & changed else frozenset()
                top = sources.top_of(min(waiting or family))
                releases = {path: release for path in migrated if (release := self._earlier.release_of(path))}
                lists.update(top, Group(migrated, waiting, releases), family & finished)

    def _ignored(self, unchanged: Iterable[Path]) -> set[Path]:
        """Those whose fluid is left for a later stage."""
        is_stage = self._past.selection != Selection()
        return {path for path in unchanged if is_stage and self._sources.files[path].names_fluid}
