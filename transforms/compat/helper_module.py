"""The text of a `fluid_compat.py`: writing one, adding to it, and correcting what is not edited."""

import ast
import hashlib
import json
import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from itertools import groupby

from ..analysis.modules import CHECKSUMS_TITLE, HELPER_MARK
from ..syntax.source import parse, split_lines
from .helpers import Helper, first_line, global_names, helper_of, runtime_helpers, runtime_imports

_OPENING = f'''"""What this project used from Paddle 1.x and Paddle 2.6 has no single call for.
{HELPER_MARK} nothing from that tool and is yours to edit: a later run'''
HEADER = f'{_OPENING} adds what\nis missing, and corrects only the helpers that you have not edited.\n"""\n'
_HEADER_OF_0_1 = f'{_OPENING} only adds to it.\n"""\n'
_CHECKSUMS = re.compile(rf"^{CHECKSUMS_TITLE}\n((?:#[ 0-9a-f]+$\n?)*)", re.MULTILINE)
# Later arguments are passed by name.
_BY_POSITION = 8
_LINES_WITHOUT_HEADINGS = 200
_ADAPTERS = "# ---- Calls of 2.x under the names and arguments of 1.x."
_FUTURE = "from __future__ import annotations"


def checksum(text: str) -> str:
    return hashlib.sha256(text.strip().encode(errors="surrogateescape")).hexdigest()[:8]


@cache
def _written_by_0_1() -> frozenset[str]:
    """That release left no checksums in its modules."""
    return frozenset(json.loads(files(__package__).joinpath("checksums-0.1.json").read_bytes()))


class HelperModule:
    """An existing module, or none, with the current version of each helper in `available`.

    `outdated` has the helpers that stay though the current one is called in another way.
    """

    def __init__(self, existing: str | None, available: Mapping[str, Helper]) -> None:
        self._existing, self._available = existing, available
        text = with_current_header(existing or HEADER).replace("\r\n", "\n")
        recorded = " ".join(_CHECKSUMS.findall(text)).split()
        self._text = _CHECKSUMS.sub("", text).rstrip("\n") + "\n"
        self._statements, self._lines = parse(self._text).body, split_lines(self._text)
        self._by_statement = {s: helper for s in self._statements if (helper := helper_of(s, self._lines))}
        self.present = {helper.name: helper for helper in self._by_statement.values()}
        unedited = {*recorded, *(_written_by_0_1() if existing else ())}
        self._unedited = {name for name, helper in self.present.items() if checksum(helper.text) in unedited}
        self.outdated: set[str] = set()
        self._staying = self._that_stay()

    def _that_stay(self) -> set[str]:
        """Edited and retired helpers, those that are called in an older way, and what hangs on them."""
        current = self.present.keys() & self._available.keys()
        changed = {n for n in current if not _takes_same_use(self.present[n].node, self._available[n].node)}
        staying = self.present.keys() - self._unedited
        staying |= {name for name in self.present.keys() - (current - changed) if not name.startswith("_")}
        while True:
            self.outdated = staying & changed
            needed = set().union(*(global_names(self.present[name].text) for name in staying))
            more = {name for name in self.present.keys() & needed if name in changed or name not in current}
            more |= {name for name in current if self.outdated & self._with_needs([name], staying).keys()}
            if more <= staying:
                return staying
            staying |= more

    def _with_needs(self, names: Iterable[str], staying: set[str]) -> dict[str, Helper]:
        """These helpers as they will be, each after those that it needs."""
        found: dict[str, Helper] = {}
        seen = set()

        def add(name: str) -> None:
            if name not in seen and (name in staying or name in self._available):
                seen.add(name)
                helper = self.present[name] if name in staying else self._available[name]
                for other in sorted(global_names(helper.text) if name in staying else helper.mentions):
                    add(other)
                found[name] = helper

        for name in names:
            add(name)
        return found

    def conflicts(self, names: Iterable[str]) -> list[str]:
        """The outdated helpers that new calls of these would reach."""
        return sorted(self.outdated & self._with_needs(names, self._staying).keys()) if self.outdated else []

    def text(self, wanted: Collection[str]) -> str:
        """With these helpers too. All that its owner has written keeps its text and its order."""
        topics = {name: index for index, name in enumerate(runtime_helpers())}
        kept = [name for name in self.present if name in self._staying or not name.startswith("_")]
        needed = self._with_needs([*wanted, *kept], self._staying)
        names = sorted({*needed, *wanted}, key=lambda name: (topics.get(name, len(topics)), name))
        others = [s for s in self._statements if s not in self._by_statement]
        used = global_names("\n".join(map(ast.unparse, others)))
        helpers = self._with_needs([*names, *sorted(used & self.present.keys())], self._staying)
        texts = {name: h.text if name in self._staying else h.written for name, h in helpers.items()}
        if self._existing and texts == {name: helper.text for name, helper in self.present.items()}:
            return self._existing
        fresh = {name: helper for name, helper in helpers.items() if name not in self._staying}
        imports = _imports_for(texts[name] for name in (fresh if self._is_edited() else texts))
        if self._is_edited():
            body = self._edited_in_place(fresh, imports - {*map(ast.unparse, others)})
        else:
            body = "\n".join([HEADER, *_grouped(imports)]) + "".join(
                f"\n\n{text}" for text in _in_sections(texts)
            )
        sums = " ".join(checksum(texts[n]) for n in sorted(texts) if n in fresh or n in self._unedited)
        lines = "".join(f"# {line}\n" for line in textwrap.wrap(sums, 100))
        return f"{body}\n\n{CHECKSUMS_TITLE}\n{lines}".replace("\n", self._newline)

    @property
    def _newline(self) -> str:
        return "\r\n" if "\r\n" in (self._existing or "") else "\n"

    def _is_edited(self) -> bool:
        """Whether it has any line that we did not write."""
        ours = {
            "",
            _FUTURE,
            *runtime_imports().values(),
            *HEADER.splitlines(),
            *_headings().values(),
            _ADAPTERS,
        }
        ours.update(line for name in self._unedited for line in self.present[name].text.splitlines())
        return self.present.keys() != self._unedited or not ours.issuperset(self._text.splitlines())

    def _edited_in_place(self, fresh: dict[str, Helper], imports: set[str]) -> str:
        """A new helper goes before the first one that needs it, or else at the end."""
        lines, pending = [*self._lines], dict(fresh)

        def take(names: Iterable[str]) -> list[str]:
            return [pending.pop(n).written for n in self._with_needs(names, self._staying) if n in pending]

        for statement, helper in self._by_statement.items():
            if helper.name not in self._staying:
                start, end = first_line(statement, self._lines) - 1, statement.end_lineno or 0
                new = "\n\n".join(take([helper.name])) if helper.name in fresh else ""
                while not new and self._lines[start - 1] == "\n":
                    start -= 1
                lines[start:end] = [new, *[""] * (end - start - 1)]
        first = min((statement.lineno for statement in self._by_statement), default=len(lines) + 1)
        head = [
            s for s in self._statements if s.lineno < first and isinstance(s, ast.Import | ast.ImportFrom)
        ]
        lines[((head or self._statements[:1])[-1].end_lineno or 0) - 1] += "".join(_grouped(imports))
        return "".join(lines) + "".join(f"\n\n{text}" for text in take([*pending]))


@cache
def _headings() -> dict[str, str]:
    return {name: f"# ---- {helper.topic}" for name, helper in runtime_helpers().items()}


def _in_sections(texts: Mapping[str, str]) -> Iterator[str]:
    """A long module gets a heading for each topic."""
    is_long = sum(text.count("\n") for text in texts.values()) > _LINES_WITHOUT_HEADINGS
    for heading, names in groupby(texts, lambda name: _headings().get(name, _ADAPTERS)):
        if is_long:
            yield f"{heading}\n"
        yield from map(texts.__getitem__, names)


def _imports_for(texts: Iterable[str]) -> set[str]:
    known = runtime_imports()
    return {known[name] for text in texts for name in global_names(text) if name in known}


def _grouped(imports: set[str]) -> list[str]:
    third_party = {line for line in imports if line.split()[1].startswith(("paddle", "numpy"))}
    groups = (
        sorted(g, key=lambda line: (line[0] == "f", line)) for g in (imports - third_party, third_party)
    )
    return ["".join(f"{line}\n" for line in group) for group in groups if group]


def _takes_same_use(old: ast.stmt, new: ast.stmt) -> bool:
    """Whether every call of the old definition is also one of the new."""
    match old, new:
        case ast.FunctionDef(args=was), ast.FunctionDef(args=now):
            before, after = ([a.arg for a in (*x.posonlyargs, *x.args)] for x in (was, now))
            lost = {*before, *(a.arg for a in was.kwonlyargs)} - {*after, *(a.arg for a in now.kwonlyargs)}
            shared = min(len(before), _BY_POSITION, len(after) if now.vararg else _BY_POSITION)
            return (
                before[:shared] == after[:shared]
                and len(after) - len(now.defaults) <= len(before) - len(was.defaults)
                and (now.kwarg is not None or not lost)
            )
        case ast.ClassDef(body=members), ast.ClassDef(body=new_members):
            methods = {member.name: member for member in new_members if isinstance(member, ast.FunctionDef)}
            return all(
                _takes_same_use(member, methods[member.name])
                for member in members
                if isinstance(member, ast.FunctionDef) and member.name in methods
                if member.name == "__init__" or not member.name.startswith("_")
            )
        case ast.Assign(value=ast.Call(keywords=fields)), ast.Assign(value=ast.Call(keywords=new_fields)):
            return {field.arg for field in fields} <= {field.arg for field in new_fields}
    return not isinstance(old, ast.ClassDef) or not isinstance(new, ast.FunctionDef)


def module_text(wanted: Iterable[Helper], available: Mapping[str, Helper], existing: str | None) -> str:
    return HelperModule(existing, available).text([helper.name for helper in wanted])


def merged(text: str, other: str) -> str:
    """One helper module with what another holds besides."""
    found = HelperModule(other, {}).present
    return module_text(found.values(), found, text)


def with_current_header(text: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    return text.replace(_HEADER_OF_0_1.replace("\n", newline), HEADER.replace("\n", newline))


def cut_down(text: str, words: Collection[str]) -> str:
    """An unedited helper module with only the helpers that have these names, and those that they need."""
    present = HelperModule(text, {}).present
    return module_text((helper for name, helper in present.items() if name in words), present, None)
