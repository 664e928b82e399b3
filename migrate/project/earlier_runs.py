"""Makes a migration in pieces equal one of the whole, by analysing what earlier runs replaced."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePath

from ..transforms import (
    PASS_IDS,
    TODO_MARK,
    Outcome,
    Selection,
    Target,
    as_python3,
    families,
    last_word,
    outline,
    parse,
)
from .originals import History, digest
from .sources import SourceFile, source_of
from .stages import next_stage

# Is given the text of each module, those to migrate, the target, and perhaps one selection for all.
Migrate = Callable[[Mapping[PurePath, str], Collection[PurePath], Target, Selection | None], Outcome]
_BLIND = (
    f"# {TODO_MARK}: this file was changed after an earlier stage, so operators and methods on the results "
    "of its migrated calls were not checked. Undo it with --force, repeat the change and migrate it again."
)
_OUT_OF_SIGHT = (
    f"# {TODO_MARK}: {{}} was migrated without all its callers in sight, and comes out otherwise now. "
    "Undo the project, and migrate it in one run."
)
# A shebang and an encoding have to stay in the first lines.
_OPENING_COMMENTS = re.compile(r"([ \t\f]*(#.*|\r)?\n)*")
_LOADS_MODULES = re.compile(r"import |from |sys\.path\.")


class EarlierRuns:
    def __init__(self, files: Mapping[Path, SourceFile], selection: Selection) -> None:
        self.history = History()
        self._files, self._selection = files, selection
        lineages = {path: self.history.lineage(path, file.content) for path, file in files.items()}
        self._lineages = {
            path: writes
            for path, writes in lineages.items()
            if writes and writes[0].before and not files[path].is_helper_module
        }
        self._stages = {path: next_stage(files[path], lineages[path], selection) for path in self._lineages}

    @cached_property
    def _originals(self) -> dict[Path, SourceFile]:
        return {**self._files} | {
            path: self._stages[path].start or source_of(path, writes[0].replaced() or b"")
            for path, writes in self._lineages.items()
        }

    @cached_property
    def _families(self) -> list[set[Path]]:
        file_of = {name: path for path, file in self._originals.items() for name in file.texts}
        outlines = (outline(*module) for module in _texts(self._originals, self._originals).items())
        return [{file_of[name] for name in family} for family in families(outlines)]

    def start_of(self, path: Path) -> SourceFile:
        """The version of a file that this run rewrites."""
        return (path in self._stages and self._stages[path].start) or self._files[path]

    def selection_for(self, path: Path | None) -> Selection:
        return self._stages[path].selection if path in self._stages else self._selection

    @cached_property
    def _old_code(self) -> set[Path]:
        """Neither what is migrated already, nor code that was written since, for 2.x."""
        untouched = {path for path, file in self._files.items() if not file.is_helper_module}
        untouched -= self._lineages.keys()
        if not self._lineages:
            return untouched
        old = {path for path, stage in self._stages.items() if stage.start}
        # A file that has writes and no lineage was put back, as by Git.
        old.update(path for path in untouched if self.history.is_waiting(path) or self.history.writes(path))
        if added := {path for path in untouched - old if self._files[path].names_fluid}:
            old.update(
                added, *(family for family in self._families if family & added and family <= untouched)
            )
        return old

    def old_code_tied_to(self, chosen: Collection[Path]) -> list[set[Path]]:
        """What else of their families is not migrated yet."""
        if not (rest := self._old_code.difference(chosen)):
            return []
        return [family & rest for family in self._families if not family.isdisjoint(chosen)]

    def migrate(self, chosen: Collection[Path], to: Target, run: Migrate) -> Outcome:
        """Old code is analysed among the originals, and then the rest among the files as they will be."""
        current = _texts(self._files, self._files)
        if not self._lineages:
            return run(current, _texts(self._files, chosen), to, None)
        old = self._old_code.intersection(chosen)
        outcome = self._migrate_old(old, run) if old else Outcome()
        for path in chosen:
            if path in self._stages and self._stages[path].is_blind and _BLIND not in current[path]:
                outcome.texts[path] = _with_comment(current[path], _BLIND)
        # Lifting starts from the static program, and finds its TODOs again.
        if to != "static":
            old, outcome.findings = set(), [finding for finding in outcome.findings if finding.kind == "note"]
        if rest := {*chosen} - old:
            outcome.add(run(current | outcome.texts, _texts(self._files, rest), to, None))
        return outcome

    def _migrate_old(self, old: set[Path], run: Migrate) -> Outcome:
        texts, marked = _texts(self._originals, self._files), dict[PurePath, str]()
        for family in (family for family in self._families if family & old):
            path = min(old & family, key=lambda p: (not self._files[p].names_fluid, p))
            # Each stage writes the mark anew, so all stages so far count.
            for finished in self._lacking_edits(family, self.selection_for(path), run):
                comment = _OUT_OF_SIGHT.format(ascii(finished.name)[1:-1])
                # A notebook may have all its code in cells that write files.
                name = max(self._originals[path].texts, key=lambda name: len(texts[name].split()))
                marked[name] = _with_comment(marked.get(name, texts[name]), comment)
        outcome = run(texts | marked, _texts(self._originals, old), "static", None)
        outcome.texts = marked | outcome.texts
        added = {path: text.count("\n") - texts[path].count("\n") for path, text in marked.items()}
        outcome.findings = [
            replace(finding, original_line=max(finding.original_line - added[finding.path], 1))
            if finding.path in marked
            else finding
            for finding in outcome.findings
        ]
        return outcome

    def _lacking_edits(self, family: set[Path], selection: Selection, run: Migrate) -> list[Path]:
        """The finished files that lack an edit which the old code beside them calls for.

        That code may have been far away, excluded, different or not yet there when they were migrated.
        """
        done = {path for path in family - self._old_code if not self._files[path].is_helper_module}
        taken, current = _texts(self._originals, done), _texts(self._files, done)
        now = run(_texts(self._originals, family), taken, "static", selection).texts if done else {}
        written: set[PurePath] = set()
        for path in done & self._lineages.keys():
            # The user is free to change what a run wrote.
            if digest(self._originals[path].with_texts(now)) == self._lineages[path][-1].after:
                written.update(self._originals[path].texts)
        # An edit that turns out to be needless does no harm.
        lacking = {
            name: parts
            for name in taken.keys() & now.keys() - written
            if now[name] != current.get(name)
            and (parts := _parts(now[name]) - (_parts(taken[name]) | _parts(current.get(name, ""))))
        }
        if not lacking:
            return []
        # What they lack also without that code is due to an option, the user's edits or an earlier release.
        without = family - self._old_code
        if any(self._lineages[path][0].selection is None for path in family & self._lineages.keys()):
            # After 0.1, all files without fluid count as old code, also those that its run has read.
            without |= {path for path in family if not self._files[path].names_fluid}
        then = run(_texts(self._originals, without), taken, "static", selection).texts
        names = {name for name in lacking if lacking[name] & (_parts(now[name]) - _parts(then.get(name, "")))}
        return sorted(path for path in done if not names.isdisjoint(self._originals[path].texts))

    def waiting_after(self, done: Collection[Path]) -> dict[Path, bool]:
        """Which files a later run is to take as old code, though they may name no fluid."""
        finished = done if all(map(self._selection.wants, PASS_IDS)) else ()
        return {path: path in self._old_code and path not in finished for path in self._files}


def _texts(files: Mapping[Path, SourceFile], paths: Collection[Path]) -> dict[PurePath, str]:
    return {name: text for path in paths for name, text in files[path].texts.items()}


def _parts(text: str) -> Counter[object]:
    """The operators and names of a module, but for its imports, which follow the helper module's place."""
    try:
        statements = parse(text).body
    except SyntaxError:
        statements = parse(as_python3(text) or "").body
    code = (statement for statement in statements if not _LOADS_MODULES.match(ast.unparse(statement)))
    nodes = (node for statement in code for node in ast.walk(statement))
    return Counter((type(node), last_word(node) or getattr(node, "arg", None)) for node in nodes)


def _with_comment(text: str, comment: str) -> str:
    line = comment + ("\r\n" if "\r\n" in text else "\n")
    return _OPENING_COMMENTS.sub(lambda opening: opening[0] + line, text, count=1)
