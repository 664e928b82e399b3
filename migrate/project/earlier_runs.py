"""Makes a migration in pieces equal one of the whole, by analysing what earlier runs replaced."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, reduce
from operator import or_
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
from .originals import History, Store
from .sources import SourceFile, source_of
from .stages import next_stage

# Is given the text of each module, those of them that it is to migrate, and the target.
Migrate = Callable[[Mapping[PurePath, str], Collection[PurePath], Target], Outcome]
_BLIND = (
    f"# {TODO_MARK}: this file was changed after an earlier stage, so operators and methods on the results "
    "of its migrated calls were not checked. Undo it with --force, repeat the change and migrate it again."
)
_OUT_OF_SIGHT = (
    f"# {TODO_MARK}: {{}} was migrated without all its callers in sight, and comes out otherwise now. "
    "Undo it and this file, and migrate a folder that holds both."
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
            return run(current, _texts(self._files, chosen), to)
        old = self._old_code.intersection(chosen)
        outcome = self._migrate_old(old, run) if old else Outcome()
        for path in chosen:
            if path in self._stages and self._stages[path].is_blind and _BLIND not in current[path]:
                outcome.texts[path] = _with_comment(current[path], _BLIND)
        # Lifting starts from the static program, and finds its TODOs again.
        if to != "static":
            old, outcome.findings = set(), [finding for finding in outcome.findings if finding.kind == "note"]
        if rest := {*chosen} - old:
            outcome.add(run(current | outcome.texts, _texts(self._files, rest), to))
        return outcome

    def _migrate_old(self, old: set[Path], run: Migrate) -> Outcome:
        texts, marked = _texts(self._originals, self._files), dict[PurePath, str]()
        for family in (family for family in self._families if family & old):
            for finished, unmet in self._lacking_edits(family, run):
                path = min(old & family, key=lambda p: (p not in unmet, not self._files[p].names_fluid, p))
                comment = _OUT_OF_SIGHT.format(ascii(finished.name)[1:-1])
                # A notebook may have all its code in cells that write files.
                name = max(self._originals[path].texts, key=lambda name: len(texts[name].split()))
                marked[name] = _with_comment(marked.get(name, texts[name]), comment)
        outcome = run(texts | marked, _texts(self._originals, old), "static")
        outcome.texts = marked | outcome.texts
        added = {path: text.count("\n") - texts[path].count("\n") for path, text in marked.items()}
        outcome.findings = [
            replace(finding, original_line=max(finding.original_line - added[finding.path], 1))
            if finding.path in marked
            else finding
            for finding in outcome.findings
        ]
        return outcome

    def _lacking_edits(self, family: set[Path], run: Migrate) -> Iterator[tuple[Path, set[Path]]]:
        """Each finished file that needs more edits beside old code which its run never met, and that code."""
        by_store: dict[Store, set[Path]] = {}
        for path in family & self._lineages.keys() - self._old_code:
            by_store.setdefault(self._lineages[path][0].store, set()).add(path)
        for store, done in by_store.items():
            met = {p for p in family & self._old_code if store.has_met(p, self._files[p].names_fluid)}
            if (seen := family - self._old_code | met) == family:
                continue
            taken = _texts(self._originals, done)
            then, now = (run(_texts(self._originals, part), taken, "static").texts for part in (seen, family))
            for path in sorted(done):
                for name in filter(now.__contains__, self._originals[path].texts):
                    # An edit that the file has, or that turns out to be needless, does no harm.
                    versions = then.get(name, ""), taken[name], self._files[path].texts.get(name, "")
                    if _parts(now[name]) - reduce(or_, map(_parts, versions)):
                        yield path, family - seen
                        break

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
