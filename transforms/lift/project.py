"""Goes through the groups of modules of a statically migrated project, and puts the results together."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Literal

from ..analysis.modules import Module, Modules
from ..compat import helper_module, helpers
from ..compat.placement import HelperHome, Placement
from ..engine.files import File, Outcome
from ..engine.findings import Finding, own_fault
from ..engine.selection import ignored_spans
from ..syntax.source import parse
from . import branches
from .family import Family, Lifted
from .imports import helper_text, helpers_used
from .marks import STAYS_STATIC, line_map, with_comment
from .preparing import prepared
from .survey import HeldBack

_HAS_GRAPH = re.compile(
    r"paddle\.static|from paddle import .*static|conv2d_transpose|simple_img_conv_pool|img_conv_group"
)
_LIBRARY_NOTE = (
    "the builders are now Layers. A fluid_compat.LazyLayer needs `model.build(example_input)` before it is "
    "trained or loaded, and `fluid_compat.load_checkpoint(path, model)` reads 1.x checkpoints."
)
_READS_CHECKPOINTS = re.compile(
    r"load_persistables|load_vars|load_program_state|(static|fluid_compat)\.load\("
)
_IMPORTS_BY_NAME = re.compile(r"import_module|__import__|load_source|spec_from_file_location")


@dataclass(frozen=True)
class _Remark:
    """`line` counts in `text`, a version of the file."""

    kind: Literal["todo", "note"]
    path: PurePath
    text: str
    line: int
    message: str


def _remark(kind: Literal["todo", "note"], module: Module, node: ast.AST, message: str) -> _Remark:
    return _Remark(kind, module.path, module.source.text, module.source.opening_line(node), message)


class Lifting:
    def __init__(self, files: Sequence[File], unmarked: Sequence[File], static: Outcome) -> None:
        self._originals = {file.path: file.text for file in files}
        self._static = static
        self._static_texts = {**{file.path: file.text for file in unmarked}, **static.texts}
        self._texts = dict(self._static_texts)
        self._helper_paths = {
            path for path, text in self._texts.items() if helpers.is_helper_module(path, text)
        }
        self._failed = {finding.path for finding in static.findings if finding.kind == "error"}
        parsed = (self._parsed(path) for path in self._texts if path not in self._helper_paths)
        self._modules = Modules(module for module in parsed if module)
        placement = Placement(self._modules)
        roots = {file.path: file.root for file in files}
        self._homes = {
            m.path: placement.home(m, root) for m in self._modules.all if (root := roots.get(m.path))
        }
        self._homes = {path: self._home_in_use(path, home) for path, home in self._homes.items()}
        self._remarks: list[_Remark] = []
        self._errors: list[Finding] = []
        # The helper modules of lifted libraries, whose users have 1.x checkpoints to load
        self._library_homes: set[PurePath] = set()

    def _parsed(self, path: PurePath) -> Module | None:
        try:
            return Module(path, self._texts[path])
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None  # The static migration has reported it.

    def _home_in_use(self, path: PurePath, home: HelperHome) -> HelperHome:
        """A user's own fluid_compat.py makes ours take another name."""
        existing = (p for p in self._helper_paths if p.parent == home.path.parent)
        return replace(home, path=next(existing, home.path))

    def outcome(self) -> Outcome:
        groups = [
            g
            for g in self._modules.members.values()
            if any(m.path in self._homes and _HAS_GRAPH.search(m.source.text) for m in g)
        ]
        results = [(group, self._lift(group)) for group in groups]
        static = [module for group, lifted in results if lifted is None for module in group]
        for group, lifted in results:
            if lifted is not None and not self._strands_a_reader(lifted, static):
                self._accept(group, lifted)
        self._settle_helpers()
        return self._with_findings()

    def _lift(self, group: list[Module]) -> Lifted | None:
        homes = {m.path: self._homes[m.path] for m in group if m.path in self._homes}
        paths = [
            *(m.path for m in group),
            *sorted(self._helper_paths & {home.path for home in homes.values()}),
        ]
        texts = {path: self._texts[path] for path in paths}
        may_rename = not any(_IMPORTS_BY_NAME.search(module.source.text) for module in self._modules.all)
        try:
            survey = prepared(texts, homes)
            ready = {module.path: module.source.text for module in survey.modules.all}
            lifted = Family(survey, homes, may_rename).lift()
            if lifted.texts:  # The rearranging alone is no gain.
                lifted.texts = {**{p: text for p, text in ready.items() if text != texts[p]}, **lifted.texts}
            for module in group:
                self._check_result(module, lifted.texts.get(module.path))
        except HeldBack as held:
            self._hold(held, group, "todo")
            return None
        except Exception as error:  # The static program stands, and so do the other groups.
            self._errors.append(replace(own_fault(group[0].path, error), kind="todo"))
            return None
        return lifted

    def _check_result(self, module: Module, text: str | None) -> None:
        if text is None:
            return
        parse(text)
        for span in ignored_spans(module.source):
            if module.source.text[span.start : span.end] not in text:
                raise HeldBack(
                    module,
                    module.source.tree.body[0],
                    "code that a comment tells the tool to ignore would have to change",
                )
        if module.path.suffix == ".ipynb":
            raise HeldBack(
                module, module.source.tree.body[0], "code would have to move between the cells of a notebook"
            )

    def _hold(self, held: HeldBack, group: list[Module], kind: Literal["todo", "note"]) -> None:
        module, node, reason = held.module, held.node, held.reason
        if module.path not in self._homes:
            # The comment cannot go into the helper module, or into a file that is only read.
            module = next(m for m in group if m.path in self._homes and _HAS_GRAPH.search(m.source.text))
            node, reason = module.source.tree.body[-1], f"in {held.module.path.name}, {reason}"
        remark = _remark(kind, module, node, f"{STAYS_STATIC}{reason}.")
        self._remarks += [remark] * (remark not in self._remarks)

    def _strands_a_reader(self, lifted: Lifted, static: list[Module]) -> bool:
        """A script that stays static could not load the state dicts that its lifted neighbour would save."""
        for module, call in lifted.saves:
            for other in static:
                if other.path.parent == module.path.parent and _READS_CHECKPOINTS.search(other.source.text):
                    reason = f"{other.path.name} stays static, and may read this checkpoint."
                    self._remarks.append(_remark("todo", module, call, STAYS_STATIC + reason))
                    return True
        return False

    def _accept(self, group: list[Module], lifted: Lifted) -> None:
        for path, text in lifted.texts.items():
            self._texts[path] = (
                _with_both(self._static_texts[path], self._texts[path], text)
                if path in self._helper_paths
                else text
            )
        for module in [m for m in group if lifted.is_library and m.path in lifted.texts][:1]:
            self._library_homes.add(self._homes[module.path].path)
            self._remarks.append(_remark("note", module, module.source.tree.body[-1], _LIBRARY_NOTE))
        for held in lifted.unused:
            self._hold(held, group, "todo" if lifted.is_library else "note")
        self._remarks += [_remark("todo", module, node, branches.MESSAGE) for module, node in lifted.doubts]

    def _settle_helpers(self) -> None:
        """As in the static migration, the copies that a plain import can confuse hold the same."""
        changed = [path for path in self._homes if self._texts[path] != self._static_texts[path]]
        for path in {self._homes[path].path for path in changed}:
            users = [
                m for m in self._modules.all if m.path in self._homes and self._homes[m.path].path == path
            ]
            families = {self._modules.family[m] for m in users}
            partners = [m for m in self._modules.all if self._modules.family[m] in families]
            used = {
                name
                for m in partners
                if path.stem in self._texts[m.path]
                for name in helpers_used(self._texts[m.path], path.stem)
            }
            is_imported = any(path.stem in self._texts[m.path] for m in users)
            used = used if is_imported else set()
            used |= {"load_checkpoint"} if path in self._library_homes else set()
            text = helper_text(self._texts.get(path), sorted(used), self._originals.get(path))
            if text is not None:
                self._texts[path] = text
            elif is_imported:
                self._texts[path] = helper_module.HEADER
            else:
                self._texts.pop(path, None)

    def _with_findings(self) -> Outcome:
        findings = list(self._errors)
        placed = [(r, line_map(r.text, self._texts[r.path])(r.line)) for r in self._remarks]
        unmarked = dict(self._texts)
        for remark, line in sorted(placed, key=lambda pair: -pair[1]):
            if remark.kind == "todo" and remark.path.suffix != ".ipynb":
                statement_line = _statement_start(remark.path, unmarked[remark.path], line)
                self._texts[remark.path] = with_comment(
                    self._texts[remark.path], statement_line, remark.message
                )
        for remark, line in placed:
            moved = line_map(unmarked[remark.path], self._texts[remark.path])(line)
            original = line_map(remark.text, self._originals[remark.path])(remark.line)
            findings.append(Finding(remark.kind, remark.path, moved, remark.message, original_line=original))
        for finding in self._static.findings:
            old, new = self._static_texts.get(finding.path, ""), self._texts.get(finding.path, "")
            if old == new:
                findings.append(finding)
            elif "enable_static" not in finding.message or "enable_static" in new:
                findings.append(replace(finding, line=line_map(old, new)(finding.line)))
        texts = {path: text for path, text in self._texts.items() if text != self._originals.get(path)}
        return Outcome(texts, findings, self._static.references_rewritten, self._static.source_versions)


def _statement_start(path: PurePath, text: str, line: int) -> int:
    source = Module(path, text).source
    holding = [
        n for n in source.parents if isinstance(n, ast.stmt) and n.lineno <= line <= (n.end_lineno or 0)
    ]
    return source.opening_line(max(holding, key=source.start)) if holding else line


def _with_both(base: str, current: str, new: str) -> str:
    """Two groups can change different helpers in one module."""
    old_parts, new_parts = (
        [ast.get_source_segment(text, s) or "" for s in parse(text).body] for text in (base, new)
    )
    for before, after in zip(old_parts, new_parts, strict=True):
        current = current.replace(before, after) if before != after else current
    return current
