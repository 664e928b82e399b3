"""Makes a migration in pieces equal one of the whole, by analysing what earlier runs replaced."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path, PurePath

from ..transforms import Outcome, Target, names_fluid
from .originals import History, Write, digest
from .sources import SourceFile, source_of

# Is given the text of each module, those of them that it is to migrate, and the target.
Migrate = Callable[[Mapping[PurePath, str], Collection[PurePath], Target], Outcome]


class EarlierRuns:
    """`is_final` says that this run selects everything, and so can redo what an earlier one did in part."""

    def __init__(self, files: Mapping[Path, SourceFile], is_final: bool) -> None:
        self.history = History()
        self._files = files
        lineages = {path: self.history.lineage(path, file.content) for path, file in files.items()}
        self._lineages = {
            path: writes
            for path, writes in lineages.items()
            if writes and writes[0].before and not files[path].is_helper_module
        }
        self._redone = {
            path
            for path, writes in self._lineages.items()
            if is_final and self.history.is_waiting(path) and _is_unedited(writes, files[path].content)
        }

    def _original(self, path: Path) -> SourceFile:
        content = self._lineages[path][0].replaced() if path in self._lineages else None
        return self._files[path] if content is None else source_of(path, content)

    def start_of(self, path: Path) -> SourceFile:
        """The version of a file that this run rewrites."""
        return self._original(path) if path in self._redone else self._files[path]

    def _is_old_code(self, path: Path) -> bool:
        """False for what is migrated already, and for code that was written since, for 2.x."""
        if path in self._lineages:
            return path in self._redone
        texts = self._files[path].texts.values()
        return not self._lineages or self.history.is_waiting(path) or any(map(names_fluid, texts))

    def migrate(self, chosen: Collection[Path], to: Target, run: Migrate) -> Outcome:
        """Old code is analysed among the originals, and then the rest among the files as they will be."""
        if not self._lineages:
            return run(_texts(self._files, self._files), _texts(self._files, chosen), to)
        old, outcome = {path for path in chosen if self._is_old_code(path)}, Outcome()
        if old:
            originals = {path: self._original(path) for path in self._files}
            outcome = run(_texts(originals, originals), _texts(originals, old), "static")
        # Lifting starts from the static program, and finds its TODOs again.
        if to != "static":
            old, outcome.findings = set(), [finding for finding in outcome.findings if finding.kind == "note"]
        if rest := {*chosen} - old:
            outcome.add(run(_texts(self._files, self._files) | outcome.texts, _texts(self._files, rest), to))
        return outcome

    def waiting_after(self, chosen: Collection[Path], can_be_redone: bool) -> dict[Path, bool]:
        """Which files a later run is to take as old code. The first run on a project finds them."""
        waiting = dict.fromkeys(() if self._lineages else self._files, True)
        for path in chosen:
            waiting[path] = can_be_redone and (self._is_old_code(path) or self.history.is_waiting(path))
        return waiting


def _texts(files: Mapping[Path, SourceFile], paths: Collection[Path]) -> dict[PurePath, str]:
    return {name: text for path in paths for name, text in files[path].texts.items()}


def _is_unedited(writes: list[Write], content: bytes) -> bool:
    return [write.after for write in writes] == [*(write.before for write in writes[1:]), digest(content)]
