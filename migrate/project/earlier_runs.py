"""Makes a migration in pieces equal one of the whole, by analysing what earlier runs replaced."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Set
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path, PurePath

from ..errors import MigrateError
from ..transforms import (
    EMPTY_HELPER_MODULE,
    HELPER_MODULE,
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
    with_current_header,
)
from .finished_pieces import BY_HAND, Options, Outdated, Piece, Texts, outdated_among
from .helpers_of_0_1 import Users
from .originals import Basis, History, is_edited, short_digest
from .sources import SourceFile, source_of, texts_of
from .stages import left_by_stage, next_stage, with_sign

# What to apply to a file's original, and the release that is stated for it
Reading = Callable[[Path], tuple[Selection, SourceVersion | None]]
# Is given the text of each module, those to migrate, the target, and a reading if the texts are originals.
Migrate = Callable[[Texts, Collection[PurePath], Target, Reading | None], Outcome]
_TAKEN_FOR_1 = SourceVersion("1.8", "an earlier run took it for 1.x code", is_held=True)
_BLIND = (
    "was changed after an earlier stage, so operators and methods on the results of its migrated calls "
    "were not checked."
)
_UNDATED = (
    "was added or edited beside code that still used fluid, and is taken as 2.x code. If it is 1.x code, it "
    "has to change: add `import paddle.fluid` to it, and migrate it again."
)
_STRANDED = (
    "{} was migrated in part, and the rest needs its original, which is not kept here. Finish in the "
    "checkout that has .paddle-migrate/, or put the old files back, e.g. from Git. To have the rest taken as "
    "2.x code, which can change numbers, delete the comments that say `migrated in part`"
)
_COPY_OF_0_1 = (
    "paddle-migrate 0.1 wrote this module, and its rewrites have been corrected since. The files that import "
    "it keep the old ones, since their originals are not kept here. Run in the checkout that has "
    ".paddle-migrate/, or delete this module, put the old files back, e.g. from Git, and migrate them again. "
    "To keep them as they are, delete this comment."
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
        top_of: Callable[[Path], Path],
        may_remove: bool,
    ) -> None:
        self._files, self._selection, self._history = files, selection, history
        self._stated, self._run, self._top_of, self._may_remove = stated, run, top_of, may_remove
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

    def _families_of(
        self, paths: Collection[Path], others: Mapping[Path, SourceFile] = {}
    ) -> list[frozenset[Path]]:
        """Of their originals, with `others` beside them or in their place."""
        files = {path: self._originals[path] for path in paths} | {**others}
        file_of = {name: path for path, file in files.items() for name in file.texts}
        outlines = (outline(*module) for module in texts_of(files, sorted(files)).items())
        return [frozenset(file_of[name] for name in family) for family in families(outlines)]

    @cached_property
    def _old_code(self) -> set[Path]:
        untouched = self._code - self._lineages.keys()
        if not self._lineages:
            return untouched
        old = {path for path, stage in self._stages.items() if stage.start}
        old.update(path for path in untouched if self._is_waiting(path) or self._is_put_back(path))
        for gone in self._history.gone_while_waiting(self._lineages):
            moved = (
                p for p in untouched - old if self._is_added(p) and _are_alike(gone, self._files[p].content)
            )
            old.update([path for path in moved if not self._shows_2(path)])
        if added := {path for path in untouched - old if self._files[path].names_fluid}:
            # What came with such a file cannot have run on 2.6 either.
            unknown = added | (untouched - old - self._bases.keys())
            old.update(added, *(family for family in self._families_of(unknown) if family & added))
        return old

    def _is_waiting(self, path: Path) -> bool:
        """After 0.1 that goes by a file's time, which a copy resets. So code for 2.x counts as newer."""
        return self._history.is_waiting(path) and not (self._began_with_0_1 and self._shows_2(path))

    def _shows_2(self, path: Path) -> bool:
        texts = self._files[path].texts
        return any(source_version_of(name, texts).is_2 for name in texts)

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

    def families_with(self, unread: Mapping[Path, str]) -> list[frozenset[Path]]:
        others = {path: SourceFile(path, b"", "utf-8", {path: text}) for path, text in unread.items()}
        return self._families_of(self._analysed, others) if others else self._families

    def first_version(self, path: Path, is_changed: bool) -> bytes | None:
        """The original of a file that this run or an earlier one has changed."""
        if path in self._lineages:
            return self._lineages[path][0].replaced()
        return self._files[path].content if is_changed else None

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

    def stays_as_by_0_1(self, path: Path) -> bool:
        """Then no later stage may start from its original either."""
        return self._is_by_0_1(path) and not (path in self._old_code or self._is_redone(path))

    def _is_redone(self, path: Path) -> bool:
        return path in self._outdated and self._outdated[path].can_be_redone

    def _selection_for(self, path: Path) -> Selection:
        """What to apply to its original."""
        if path in self._stages:
            return self._stages[path].selection
        return self._selection if path in self._old_code else Selection()

    def _reading(self, path: Path, options: Options = "now") -> tuple[Selection, SourceVersion | None]:
        stated = self._stated_by_now(path)
        if options == "then" and stated and stated.is_chosen:
            stated = self._bases[path].stated if path in self._bases else self._stated_earlier.get(path)
        selection = Selection() if options == "nothing ignored" else self._selection_for(path)
        return selection, _held(stated) if path in self._lineages and self._is_by_0_1(path) else stated

    def _other_release(self, path: Path) -> SourceVersion | None:
        """What `--from` says, unless the file was migrated with that."""
        now, then = self._stated(path), self._bases[path].stated if path in self._bases else None
        return now if now and now.is_chosen and not (then and then.release == now.release) else None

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
                migrated = partial(self._migrated, digests)
                self._outdated.update(outdated_among(pieces, digests, self._originals, migrated))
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
            helpers = [h for h in self._helpers if self._is_by_0_1(path) and path.is_relative_to(h.parent)]
            results = (result for result in (path, *helpers) if self._writes[result])
            is_put_back = bool(writes) and any(map(self._is_put_back, results))
            if is_put_back:
                basis, among = None, frozenset([family[path]])
            if writes and not basis and self._is_by_0_1(path):
                # The new result may import another helper module, which would not have the user's edits.
                is_edited = any(map(self._is_edited, [path, *helpers]))
                is_cut_off = path in self._beside_newer_code or path in self._beside_lost_code
                ignored = self._selection.ignore
                yield path, Piece(file, self._originals[path], None, is_edited, is_cut_off, ignored=ignored)
            elif writes or basis:
                state = self._is_edited(path), path in self._beside_newer_code, self._other_release(path)
                yield path, Piece(file, self._originals[path], among, *state, is_put_back=is_put_back)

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
        found = self._families_of(self._analysed, others) if others else ()
        return {path for family in found if family & others.keys() for path in family}

    @property
    def _helpers(self) -> set[Path]:
        return self._files.keys() - self._code

    @cached_property
    def _helpers_of_0_1(self) -> set[Path]:
        """The unedited ones."""
        return {path for path in self._helpers if self._is_by_0_1(path) and not self._is_edited(path)}

    @cached_property
    def _users(self) -> Users:
        as_written = {path for path in self._lineages if not self._is_edited(path)}
        return Users(self._files, as_written, self._top_of)

    def _is_by_0_1(self, path: Path) -> bool:
        return any(write.selection is None for write in self._writes[path])

    def _is_put_back(self, path: Path) -> bool:
        """Whether it is an earlier version again, e.g. from Git. Deleting a TODO does not count."""
        own = self._writes[path]
        later = takewhile(lambda write: write not in own, reversed(self._history.writes(path)))
        return not all(write.only_marks for write in later)

    def _is_edited(self, path: Path) -> bool:
        content, basis = self._files[path].content, self._bases.get(path)
        if self._writes[path]:
            return is_edited(self._writes[path], content)
        return basis is None or basis.own != short_digest(content)

    def _migrated(
        self, family: Mapping[Path, str], taken: Collection[Path], among: Set[str], options: Options
    ) -> Outcome:
        files = {path: self._originals[path] for path in (*taken, *self._helpers)}
        replaced = among - {*family.values()}
        for path in family.keys() - files.keys():
            if family[path] in among:
                files[path] = self._originals[path]
            elif (content := self._history.kept_version(path, replaced)) is not None:
                files[path] = source_of(path, content)
        reading = partial(self._reading, options=options)
        return self._run(texts_of(files, sorted(files)), texts_of(files, taken), "static", reading)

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

    def undated(self, outcome: Outcome) -> list[Finding]:
        """The newer files that show no release, and would change as part of the old code that has changed.

        They get no comment, since they may be right as they are.
        """
        changed = {path for path in self._old_code if outcome.texts.keys() & self._files[path].texts}
        edited = (p for p in self._code - self._old_code if self._is_edited(p)) if changed else ()
        newer = {p: self._files[p] for p in edited if not (self._files[p].names_fluid or self._shows_2(p))}
        found = self._families_of(self._analysed, newer) if newer else []
        tied = {path for family in found if family & changed for path in family}
        if not (taken := sorted(tied & newer.keys())):
            return []

        def reading(path: Path) -> tuple[Selection, SourceVersion | None]:
            return (self._selection, self._stated_by_now(path)) if path in newer else self._reading(path)

        texts = texts_of(self._originals | newer, sorted(tied | self._helpers))
        as_old = self._run(texts, texts_of(newer, taken), "static", reading).texts
        return [Finding("todo", path, 0, _UNDATED) for path in taken if as_old.keys() & newer[path].texts]

    def migrate(self, chosen: Collection[Path], to: Target, run: Migrate) -> tuple[Outcome, set[Path]]:
        """The outcome, and the helper modules that it leaves unused."""
        outcome, replaced = self._migrate(chosen, to, run)
        self._refuse_stage_without_original(chosen, outcome)
        self._mark_copy_of_0_1(chosen, outcome)
        self._in_1_alone.update(name for name, found in outcome.source_versions.items() if found.is_held)
        return outcome, {path for path in replaced if path not in outcome.texts}

    def _refuse_stage_without_original(self, chosen: Collection[Path], outcome: Outcome) -> None:
        for path in sorted(self._code):
            if (lacking := left_by_stage(self._originals[path])) is not None:
                tied = {other for family in self._families if path in family for other in family}
                old = (other for other in tied.intersection(chosen) if self._files[other].names_fluid)
                goes_on = not tied.isdisjoint(chosen) and any(map(self._selection.wants, lacking))
                if goes_on or outcome.texts.keys() & texts_of(self._files, old):
                    raise MigrateError(_STRANDED.format(path))

    def _mark_copy_of_0_1(self, chosen: Collection[Path], outcome: Outcome) -> None:
        """Without the originals, only a helper module shows that 0.1 was here."""
        comment = f"# {TODO_MARK}: {_COPY_OF_0_1}"
        for helper in sorted(path for path in self._helpers if not self._is_by_0_1(path)):
            text, name = self._files[helper].texts[helper], os.fsencode(helper.stem)
            below = (p for p in chosen if p.is_relative_to(helper.parent) and p not in self._lineages)
            is_by_0_1 = comment in text or with_current_header(text) != text
            if is_by_0_1 and any(name in self._files[path].content for path in below):
                text = _with_comment(with_current_header(outcome.texts.get(helper, text)), comment)
                outcome.texts[helper] = text
                line = text.partition(comment)[0].count("\n") + 1
                outcome.findings.append(Finding("todo", helper, line, _COPY_OF_0_1))

    def sign(self, path: Path, texts: dict[PurePath, str]) -> None:
        """Makes its new texts say whether they are those of a stage."""
        if left_by_stage(self._originals[path]) is None:
            for name in texts.keys() & self.start_of(path).texts:
                texts[name] = with_sign(texts[name], self._selection_for(path))

    def _migrate(self, chosen: Collection[Path], to: Target, run: Migrate) -> tuple[Outcome, set[Path]]:
        """Old code is analysed among the originals, and then the rest among the files as they will be."""
        current = texts_of(self._files, self._files)
        if not self._lineages:
            return run(current, texts_of(self._files, chosen), to, None), set()
        outdated = {path: why for path, why in self._outdated_near(chosen).items() if path in chosen}
        redone = {*filter(self._is_redone, outdated)}
        old = self._old_code.intersection(chosen) | redone
        outcome, replaced = self._migrate_old(old, run) if old else (Outcome(), set())
        current = texts_of(self._files, (path for path in self._files if path not in replaced))
        outcome.findings += _notes_on({path: outdated[path].reason for path in sorted(redone)})
        is_upgrade = any(map(self._is_by_0_1, old))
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
        if rest := {*chosen} - old - replaced:
            outcome.add(run(current | outcome.texts, texts_of(self._files, rest), to, None))
        for helper in self._helpers_of_0_1 - replaced if is_upgrade else ():
            outcome.texts[helper] = self._users.without_unused(helper, current | outcome.texts)
        return outcome, replaced

    def _migrate_old(self, old: set[Path], run: Migrate) -> tuple[Outcome, set[Path]]:
        """As if 0.1 had not written the helper modules that only these files use. Gives those too."""

        def without(helpers: set[Path]) -> Outcome:
            texts = texts_of(self._originals, sorted(self._analysed | (self._helpers - helpers)))
            # One that may not be removed starts empty, and so goes on being imported.
            emptied: Texts = {} if self._may_remove else dict.fromkeys(sorted(helpers), EMPTY_HELPER_MODULE)
            outcome = run({**texts, **emptied}, texts_of(self._originals, old), "static", self._reading)
            outcome.texts = {**emptied, **outcome.texts}
            return outcome

        # What names a helper module in its original goes on doing so.
        anew = {path for path in old if HELPER_MODULE.encode() not in self._originals[path].content}
        outcome = without(replaced := self._users.only_for(anew, self._helpers_of_0_1))
        done = old - {finding.path for finding in outcome.findings if finding.kind == "error"}
        if done != old and replaced:
            outcome = without(replaced := self._users.only_for(anew & done, replaced))
        # A file that was written earlier may now come out as its original is.
        outcome.texts = texts_of(self._originals, sorted(done & self._lineages.keys())) | outcome.texts
        return outcome, replaced

    @property
    def finishes_files(self) -> bool:
        """Whether the run does all that a file without fluid can need."""
        return all(map(self._selection.wants, PASS_IDS))

    def waiting_after(self, done: Collection[Path]) -> dict[Path, bool]:
        """Which files a later run is to take as old code, though they may name no fluid."""
        finished = done if self.finishes_files else ()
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
                    bases[path] = replace(before, among=before.among | among)
            # The finished files have been shown to be right for this release too.
            for path in family & self._bases.keys() if family.intersection(done) else ():
                if stated := self._other_release(path):
                    bases[path] = replace(bases.get(path, self._bases[path]), stated=stated)
        return bases


def _held(stated: SourceVersion | None) -> SourceVersion:
    """For code that was migrated as 1.x. Only `--from` can say otherwise."""
    if stated and stated.is_2:
        return stated if stated.is_chosen else _TAKEN_FOR_1
    return replace(stated or _TAKEN_FOR_1, is_held=True)


def _are_alike(one: bytes, other: bytes) -> bool:
    """Whether more than half of their lines are the same, as in a file that was renamed."""
    first, second = ({*filter(None, map(bytes.strip, content.splitlines()))} for content in (one, other))
    return 2 * len(first & second) > len(first | second)


def _notes_on(redone: Mapping[Path, str]) -> Iterator[Finding]:
    for reason in dict.fromkeys(redone.values()):
        first, *others = paths = [path for path in redone if redone[path] == reason]
        top = os.path.commonpath([path.parent for path in paths])
        names = ", ".join(path.relative_to(top).as_posix() for path in others)
        also = f", and so {'are' if others[1:] else 'is'} {names}" * bool(others)
        yield Finding("note", first, 0, f"{reason} The file is migrated again from its original{also}.")


def _with_comment(text: str, comment: str) -> str:
    line = comment + ("\r\n" if "\r\n" in text else "\n")
    return (
        text if comment in text else _OPENING_COMMENTS.sub(lambda opening: opening[0] + line, text, count=1)
    )
