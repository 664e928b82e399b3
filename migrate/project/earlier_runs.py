"""Makes a migration in pieces equal one of the whole, by analysing what earlier runs replaced."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePath

from ..transforms import (
    EMPTY_HELPER_MODULE,
    PASS_IDS,
    TODO_MARK,
    Finding,
    Outcome,
    Selection,
    SourceVersion,
    Target,
    families,
    imported_among,
    outline,
    source_version_of,
)
from .finished_pieces import BY_HAND, Outdated, Piece, Texts, outdated_among
from .originals import Basis, History, is_edited, short_digest
from .sources import SourceFile, source_of, texts_of
from .stages import next_stage

# Is given the text of each module, those to migrate, the target, and whether the texts are the originals.
Migrate = Callable[[Texts, Collection[PurePath], Target, bool], Outcome]
_TAKEN_FOR_1 = SourceVersion("1.8", "an earlier run took it for 1.x code", is_held=True)
_BLIND = (
    "was changed after an earlier stage, so operators and methods on the results of its migrated calls "
    "were not checked."
)
# A shebang and an encoding have to stay in the first lines.
_OPENING_COMMENTS = re.compile(r"([ \t\f]*(#.*|\r)?\n)*")


class EarlierRuns:
    """Each file is old code, or finished, or was written since the first run and so is 2.x code."""

    def __init__(
        self,
        files: Mapping[Path, SourceFile],
        selection: Selection,
        history: History,
        stated: Callable[[PurePath], SourceVersion | None],
        run: Migrate,
    ) -> None:
        self._files, self._selection, self._history = files, selection, history
        self._stated, self._run = stated, run
        self._code = {path for path, file in files.items() if not file.is_helper_module}
        self._writes = writes = {path: history.lineage(path, file.content) for path, file in files.items()}
        self._lineages = {
            path: writes[path] for path in self._code if writes[path] and writes[path][0].before
        }
        self._stages = {path: next_stage(files[path], writes[path], selection) for path in self._lineages}
        self._bases = {path: basis for path in self._code if (basis := history.basis(path, writes[path]))}
        self._outdated: dict[Path, Outdated] = {}
        self._reviewed: set[frozenset[Path]] = set()
        self._in_1_alone: set[PurePath] = set()

    @cached_property
    def _originals(self) -> dict[Path, SourceFile]:
        return {**self._files} | {
            path: self._stages[path].start or source_of(path, writes[0].replaced() or b"")
            for path, writes in self._lineages.items()
        }

    def _families_of(self, paths: Collection[Path]) -> list[frozenset[Path]]:
        file_of = {name: path for path in paths for name in self._originals[path].texts}
        outlines = (outline(*module) for module in texts_of(self._originals, sorted(paths)).items())
        return [frozenset(file_of[name] for name in family) for family in families(outlines)]

    @cached_property
    def _old_code(self) -> set[Path]:
        untouched = self._code - self._lineages.keys()
        if not self._lineages:
            return untouched
        old = {path for path, stage in self._stages.items() if stage.start}
        # A file that has writes and no lineage was put back, as by Git.
        old.update(path for path in untouched if self._is_waiting(path) or self._history.writes(path))
        if added := {path for path in untouched - old if self._files[path].names_fluid}:
            # What came with such a file cannot have run on 2.6 either.
            unknown = added | (untouched - old - self._bases.keys())
            old.update(added, *(family for family in self._families_of(unknown) if family & added))
        return old

    def _is_waiting(self, path: Path) -> bool:
        """After 0.1 that goes by a file's time, which a copy resets. So code for 2.x counts as newer."""
        if not self._history.is_waiting(path):
            return False
        texts = self._files[path].texts
        return not (self._began_with_0_1 and any(source_version_of(name, texts).is_2 for name in texts))

    @cached_property
    def _began_with_0_1(self) -> bool:
        return any(map(self._is_by_0_1, self._lineages))

    @cached_property
    def _analysed(self) -> set[Path]:
        """All but the newer code that no older file loads, which would make 1.x code look like 2.x."""
        newer = self._code - self._old_code - self._lineages.keys() - self._bases.keys()
        while newer:
            older = (outline(*module) for module in texts_of(self._originals, self._code - newer).items())
            if not (loaded := imported_among(older, (outline(path, "") for path in newer))):
                break
            newer -= {*map(Path, loaded)}
        return self._code - newer

    @cached_property
    def _families(self) -> list[frozenset[Path]]:
        return self._families_of(self._analysed)

    def _digests(self, family: Iterable[Path]) -> dict[Path, str]:
        """What has been typed into a finished file is no part of its original."""
        return {
            path: self._bases[path].own
            if path in self._bases and path not in self._old_code
            else short_digest(self._originals[path].content)
            for path in family
        }

    def start_of(self, path: Path) -> SourceFile:
        """The version of a file that this run rewrites."""
        is_from_original = path in self._old_code or self._is_redone(path)
        return self._originals[path] if is_from_original else self._files[path]

    def has_original(self, path: Path) -> bool:
        return path in self._lineages

    def _is_redone(self, path: Path) -> bool:
        return path in self._outdated and self._outdated[path].can_be_redone

    def selection_for(self, path: Path) -> Selection:
        """What to apply to its original."""
        if path in self._stages:
            return self._stages[path].selection
        return self._selection if path in self._old_code else Selection()

    def stated_for(self, path: Path) -> SourceVersion | None:
        stated = self._stated_by_now(path)
        return _held(stated) if path in self._lineages and self._is_by_0_1(path) else stated

    def _stated_by_now(self, path: Path) -> SourceVersion | None:
        """People raise a pin after the first piece, and forget `--from` for the second."""
        stated, earlier = self._stated(path), self._stated_earlier.get(path)
        return stated if stated and (stated.is_chosen or not earlier) else earlier

    @cached_property
    def _stated_earlier(self) -> dict[Path, SourceVersion]:
        stated = {p: basis.stated for p, basis in self._bases.items() if basis.stated and p in self._lineages}
        tied = (family for family in (self._families if stated else ()) if family & stated.keys())
        return {
            path: first
            for family in tied
            for first in [stated[min(family & stated.keys())]]
            for path in family
            if first.is_chosen or not first.is_held or not self._is_added(path)
        } | stated

    def _is_added(self, path: Path) -> bool:
        return not (path in self._bases or self._writes[path] or self._history.is_waiting(path))

    def old_code_tied_to(self, chosen: Collection[Path]) -> list[frozenset[Path]]:
        """What else of their families is not migrated yet."""
        if not (rest := self._old_code.difference(chosen)):
            return []
        return [family & rest for family in self._families if not family.isdisjoint(chosen)]

    def _outdated_near(self, chosen: Collection[Path]) -> dict[Path, Outdated]:
        near = (
            [family for family in self._families if not family.isdisjoint(chosen)] if self._lineages else []
        )
        for family in near:
            if family not in self._reviewed:
                self._reviewed.add(family)
                digests = self._digests(family)
                pieces = dict(self._pieces(digests))
                self._outdated.update(outdated_among(pieces, digests, self._originals, self._migrated))
        return {path: self._outdated[path] for family in near for path in family & self._outdated.keys()}

    def _pieces(self, family: Mapping[Path, str]) -> Iterator[tuple[Path, Piece]]:
        finished = sorted(family.keys() - self._old_code)
        for path in finished:
            file, writes, basis = self._files[path], self._lineages.get(path), self._bases.get(path)
            if b"paddle-migrate: ignore-file" in file.content:
                continue
            among: frozenset[str] | None = (
                basis.among if basis else frozenset(map(family.__getitem__, finished))
            )
            if writes and not basis and self._is_by_0_1(path):
                # The new result may import another helper module, which would not have the user's edits.
                helpers = (other for other in self._helpers if path.is_relative_to(other.parent))
                is_edited = any(map(self._is_edited, [path, *helpers]))
                is_cut_off = path in self._beside_newer_code or path in self._beside_lost_code
                yield path, Piece(file, self._originals[path], None, is_edited, is_cut_off)
            elif writes or basis:
                is_cut_off = path in self._beside_newer_code
                yield path, Piece(file, self._originals[path], among, self._is_edited(path), is_cut_off)

    @cached_property
    def _beside_newer_code(self) -> set[Path]:
        """The files that are tied to an edited or added one, which may pass them other types."""
        newer = [*filter(self._is_edited, self._code - self._old_code)]
        versions = (self._originals, self._files)  # An edit can add an import.
        return set().union(*(self._tied_to({path: files[path] for path in newer}) for files in versions))

    @cached_property
    def _beside_lost_code(self) -> set[Path]:
        """The files whose originals are tied to one that has moved or is gone. 0.1 kept no list of those."""
        moved = {path: self._originals[path] for path in self._lineages if not self._history.writes(path)}
        gone = {path: source_of(path, text) for path, text in self._history.gone(self._lineages).items()}
        return self._tied_to(moved | gone)

    def _tied_to(self, others: dict[Path, SourceFile]) -> set[Path]:
        if not others:
            return set()
        texts = texts_of(self._originals | others, sorted(self._analysed | others.keys()))
        tied = families(outline(*module) for module in texts.items())
        return {Path(name) for family in tied if family & others.keys() for name in family}

    @property
    def _helpers(self) -> set[Path]:
        return self._files.keys() - self._code

    def _is_by_0_1(self, path: Path) -> bool:
        return any(write.selection is None for write in self._writes[path])

    def _is_edited(self, path: Path) -> bool:
        content, basis = self._files[path].content, self._bases.get(path)
        if self._writes[path]:
            return is_edited(self._writes[path], content)
        return basis is None or basis.own != short_digest(content)

    def _migrated(self, analysed: Collection[Path], taken: Collection[Path]) -> Outcome:
        texts = texts_of(self._originals, sorted({*analysed, *taken, *self._helpers}))
        return self._run(texts, texts_of(self._originals, taken), "static", True)

    def outdated_beside(self, chosen: Collection[Path]) -> list[Finding]:
        """The finished files that are to change, and that this run may not write."""
        outdated = self._outdated_near(chosen).items()
        return [
            Finding(
                "todo", p, 0, f"{why.reason} {'Migrate it too.' if why.advice == BY_HAND else why.advice}"
            )
            for p, why in outdated
            if why.matters and p not in chosen
        ]

    def migrate(self, chosen: Collection[Path], to: Target, run: Migrate) -> Outcome:
        outcome = self._migrate(chosen, to, run)
        self._in_1_alone.update(name for name, found in outcome.source_versions.items() if found.is_held)
        return outcome

    def _migrate(self, chosen: Collection[Path], to: Target, run: Migrate) -> Outcome:
        """Old code is analysed among the originals, and then the rest among the files as they will be."""
        current = texts_of(self._files, self._files)
        if not self._lineages:
            return run(current, texts_of(self._files, chosen), to, False)
        outdated = {path: why for path, why in self._outdated_near(chosen).items() if path in chosen}
        redone = {*filter(self._is_redone, outdated)}
        old = self._old_code.intersection(chosen) | redone
        outcome = self._migrate_old(old, run) if old else Outcome()
        for path in redone:
            outcome.texts = {**self._originals[path].texts} | outcome.texts
            note = f"{outdated[path].reason} Such files are migrated again from their originals."
            outcome.findings.append(Finding("note", path, 0, note))
        marks = {
            path: f"{_BLIND} {BY_HAND}"
            for path in chosen
            if path in self._stages and self._stages[path].is_blind
        }
        marks |= {
            path: f"{why.reason} {why.advice}"
            for path, why in outdated.items()
            if why.matters and path not in redone
        }
        for path, reason in marks.items():
            # A notebook may have all its code in cells that write files.
            name = max(self._files[path].texts, key=lambda name: len(current[name].split()))
            outcome.texts[name] = _with_comment(current[name], f"# {TODO_MARK}: this file {reason}")
        # Lifting starts from the static program, and finds its TODOs again.
        if to != "static":
            old, outcome.findings = set(), [finding for finding in outcome.findings if finding.kind == "note"]
        if rest := {*chosen} - old:
            outcome.add(run(current | outcome.texts, texts_of(self._files, rest), to, False))
        return outcome

    def _migrate_old(self, old: set[Path], run: Migrate) -> Outcome:
        texts = texts_of(self._originals, sorted(self._analysed | self._helpers))
        # A helper that 0.1 called in another way is not corrected while it has callers.
        for path in self._helpers:
            users = {user for user in self._code if path.stem.encode() in self._files[user].content}
            if users and users <= old and self._is_by_0_1(path) and not self._is_edited(path):
                texts[path] = EMPTY_HELPER_MODULE
        return run(texts, texts_of(self._originals, old), "static", True)

    def waiting_after(self, done: Collection[Path]) -> dict[Path, bool]:
        """Which files a later run is to take as old code, though they may name no fluid."""
        finished = done if all(map(self._selection.wants, PASS_IDS)) else ()
        return {path: path in self._old_code and path not in finished for path in self._files}

    def bases_after(self, done: Collection[Path]) -> dict[Path, Basis]:
        """What these files have now been migrated from, or checked against."""
        bases = {}
        for family in self._families:
            digests = self._digests(family)
            among = frozenset(digests.values())
            is_held = not self._in_1_alone.isdisjoint(texts_of(self._originals, family & self._old_code))
            for path in family.intersection(done):
                before = self._bases.get(path)
                if path in self._old_code or self._is_redone(path) or (path in self._lineages and not before):
                    stated = self._stated_by_now(path)
                    bases[path] = Basis(digests[path], among, _held(stated) if is_held else stated)
                elif before and not among <= before.among:
                    bases[path] = Basis(before.own, before.among | among, before.stated)
        return bases


def _held(stated: SourceVersion | None) -> SourceVersion:
    """For code that was migrated as 1.x. Only `--from` can say otherwise."""
    if stated and stated.is_2:
        return stated if stated.is_chosen else _TAKEN_FOR_1
    return replace(stated or _TAKEN_FOR_1, is_held=True)


def _with_comment(text: str, comment: str) -> str:
    line = comment + ("\r\n" if "\r\n" in text else "\n")
    return (
        text if comment in text else _OPENING_COMMENTS.sub(lambda opening: opening[0] + line, text, count=1)
    )
