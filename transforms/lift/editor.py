"""The editor, with what lifting needs besides: statements that move, and blocks that lose their header."""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePath

from ..analysis.modules import Module
from ..analysis.names import External, Names
from ..compat.placement import HelperHome
from ..engine.call_edits import argument_items
from ..syntax.code import Code, is_effect_free, literal_code
from ..syntax.editor import _STATEMENT, Editor, Lines
from ..syntax.layout import Item, Layout, joined_pieces, outdented, shift_lines
from ..syntax.source import comments_in, has_multiline_string, split_lines
from .imports import with_imports
from .operations import HELPER
from .survey import HeldBack, Survey

SHORT_NAMES = {"F": "paddle.nn.functional", "nn": "paddle.nn"}
_WIDTH = 100


class BlockEditor(Editor):
    """Edits inside statements are the editor's. Lines are given without the indentation of their place."""

    def __init__(self, module: Module, names: Names, home: HelperHome | None) -> None:
        """`home` is None for the helper module itself."""
        super().__init__(module.source)
        self.module, self._names, self._home = module, names, home
        self._taken: set[ast.stmt] = set()
        self._dropped_lines: set[int] = set()
        self._outdents: dict[int, int] = {}
        self._added: dict[int, list[tuple[ast.stmt, Lines]]] = {}
        self._leading: dict[ast.stmt, Lines] = {}
        self._wrapped: set[tuple[ast.expr, str]] = set()
        self._used_names = module.scopes.all_names()
        bodies = (s.body[0] for s in self.source.tree.body if isinstance(s, ast.FunctionDef | ast.For))
        self.tab = next(filter(None, map(self.source.indent, bodies)), "    ")

    @property
    def is_changed(self) -> bool:
        return bool(self._edits or self._dropped_lines or self._added)

    def twin(self) -> "BlockEditor":
        """An editor without edits, for code that is written in two ways."""
        return BlockEditor(self.module, self._names, self._home)

    def spell(self, dotted: str) -> str:
        """How to write a 2.x name here. imports.py later adds what is missing."""
        if dotted.startswith(f"{HELPER}."):
            member = dotted.removeprefix(f"{HELPER}.")
            return member if self._home is None else f"{self._home.path.stem}.{member}"
        if not self._is_free_for("paddle", "paddle"):
            raise HeldBack(self.module, self.source.tree.body[0], "`paddle` means something else here")
        home, _, member = dotted.rpartition(".")
        for short, target in SHORT_NAMES.items():
            if home == target and self._is_free_for(short, target):
                return f"{short}.{member}"
        return dotted

    def _is_free_for(self, name: str, target: str) -> bool:
        scopes = self.module.scopes
        bindings = [b for scope in scopes.by_node.values() for b in scope.bindings.get(name, ())]
        if not bindings:
            return name == "paddle" or not scopes.stars
        return all(self._names.of_binding(self.module, b) == (External(target),) for b in bindings)

    def unused_name(self, *wishes: str) -> str:
        numbered = (f"{wishes[0]}_{number}" for number in range(2, len(self._used_names) + 3))
        name = next(name for name in (*wishes, *numbered) if name not in self._used_names)
        self._used_names.add(name)
        return name

    def quoted(self, text: str) -> str:
        return literal_code(text, self.source.quote).text

    def rename(self, node: ast.expr, text: str) -> None:
        self.replace(node, lambda: Code.parse(text))

    def wrap_in(self, node: ast.expr, function: str, lead: str = "") -> None:
        """Once, however often the node is reached."""
        name = self.spell(function) if "." in function else function
        if (node, name) not in self._wrapped:
            self._wrapped.add((node, name))
            self.wrap(node, lambda code: Code(f"{name}({lead}{code.as_argument})"))

    def wrap_callee(self, call: ast.Call, function: str) -> None:
        """`f(x)` becomes `function(f)(x)`, whichever name `f` has got by then."""
        self.wrap(call, lambda code: Code(re.sub(r"^[\w.]+", rf"{self.spell(function)}(\g<0>)", code.text)))

    def text_of(self, node: ast.expr) -> str:
        """The expression on one line, or on its own lines where it holds comments."""
        if node not in self.source.parents:  # We have put it together.
            return ast.unparse(node)
        text = self.code(node).standing_alone().as_argument
        if "\n" not in text or comments_in(text) or has_multiline_string(text):
            return text
        text = re.sub(r"(?<=[(\[{])\s*\n\s*|,?\s*\n\s*(?=[\]}])|\s*\n\s*(?=\))", "", text)
        return re.sub(r"\s*\\?\r?\n\s*", " ", text)

    def rewrite_call(
        self,
        call: ast.Call,
        callee: str | None = None,
        first: Sequence[str] = (),
        last: Sequence[tuple[str, str]] = (),
        without: Sequence[ast.expr] = (),
        renamed: Mapping[str | None, str] = {},
    ) -> None:
        """Give a call another callee, arguments before or after its own, fewer of them, or other keywords."""

        def render() -> Code:
            kept = argument_items(self, call, *without)
            own = [replace(item, keyword=renamed.get(item.keyword, item.keyword)) for item in kept]
            items = [*(Item(None, text) for text in first), *own, *(Item(*pair) for pair in last)]
            return Code(Layout(self.source, call).write(callee or self.code(call.func).as_atom, items))

        self.replace(call, render)

    def put_helper_call(self, node: ast.expr | ast.stmt, helper: str, *arguments: ast.expr) -> None:
        name = self.spell(f"{HELPER}.{helper}")
        self.replace(node, lambda: Code(f"{name}({', '.join(map(self.text_of, arguments))})"))  # type: ignore[arg-type]

    def call_instead(self, node: ast.expr, name: str) -> None:
        """Rename it. Where it is called, the arguments stay lined up."""
        if (call := self.source.call_of(node)) and not self.is_replaced(call):
            self.rewrite_call(call, name)
        else:
            self.rename(node, name)

    def shifted(self, node: ast.expr, columns: int) -> str:
        """The expression for a place further to the right."""
        text = self.code(node).standing_alone().text
        return shift_lines(text, node.col_offset + len(self.tab) + 1, columns)

    def _edited_lines(self, first: int, last: int) -> list[str]:
        starts = self.source.line_starts
        return split_lines(self._splice(starts[first - 1], starts[last], _STATEMENT))

    def first_line(self, statement: ast.stmt) -> int:
        """Its own, or that of the comments above it."""
        line, block = self.source.opening_line(statement), self.source.block(statement)
        index = block.index(statement)
        floor = (block[index - 1].end_lineno or 0) if index else 0
        while line - 1 > floor and self.source.lines[line - 2].lstrip().startswith("#"):
            line -= 1
        return line

    def _require_own_lines(self, statement: ast.stmt) -> None:
        if not self.source.stands_alone(statement):
            raise HeldBack(self.module, statement, "a statement that has to move shares its line")

    def lines_of(self, statements: Sequence[ast.stmt], returning: ast.Assign | None = None) -> list[str]:
        """The statements as edited, with comments and blank lines. One assignment can become a return."""
        lines: list[str] = []
        for statement in statements:
            self._require_own_lines(statement)
            if has_multiline_string(self.source.segment(statement)) and not isinstance(statement, ast.Expr):
                raise HeldBack(self.module, statement, "moving this statement would change its long string")
            first, width = self.first_line(statement), len(self.source.indent(statement))
            lines += [""] * (bool(lines) and not self.source.lines[first - 2].strip())
            edited = self._edited_lines(first, statement.end_lineno or 0)
            own = [outdented(line.rstrip("\r\n"), width) for line in edited]
            index = self.source.opening_line(statement) - first
            if statement is returning:
                head = re.match(r"[^=]*= *", own[index])
                assert head
                text = shift_lines("\n".join(own[index:]), head.end() + 1, len("return ") - head.end())
                own[index:] = ("return " + text[head.end() :]).split("\n")
            lines += [*own[:index], *self._leading.get(statement, list)(), *own[index:]]
        return lines

    def take(self, statement: ast.stmt, with_comments: bool = True) -> None:
        """Delete a statement with its comments, for `lines_of` to put elsewhere."""
        self._require_own_lines(statement)
        self._taken.add(statement)
        first = self.first_line(statement) if with_comments else statement.lineno
        self.drop_lines(first, statement.end_lineno or 0)

    def drop_lines(self, first: int, last: int) -> None:
        self._dropped_lines.update(range(first, last + 1))

    def erase(self, statement: ast.stmt) -> None:
        """Delete a statement. Its comments stay."""
        if statement not in self._taken:
            self._require_own_lines(statement)
            self._taken.add(statement)
            self._drop_code(statement, self.source.opening_line(statement), statement.end_lineno or 0)

    def _drop_code(self, statement: ast.stmt, first: int, last: int) -> None:
        self.drop_lines(first, last)
        if comments := comments_in("".join(self.source.lines[first - 1 : last])):
            self._added.setdefault(first, []).append((statement, lambda: comments))

    def unwrap(self, statement: ast.With) -> None:
        """Put the body of a `with` in its place."""
        self._require_own_lines(statement.body[0])
        body_start = self.first_line(statement.body[0])
        self._drop_code(statement, statement.lineno, body_start - 1)
        width = len(self.source.indent(statement.body[0])) - len(self.source.indent(statement))
        for line in range(body_start, (statement.end_lineno or 0) + 1):
            self._outdents[line] = self._outdents.get(line, 0) + width

    def put_before(self, statement: ast.stmt, lines: Lines, above_comments: bool = False) -> None:
        self._require_own_lines(statement)
        line = self.first_line(statement) if above_comments else self.source.opening_line(statement)
        self._added.setdefault(line, []).append((statement, lines))

    def lead_with(self, statement: ast.stmt, lines: Lines) -> None:
        """Lines that stay just before the statement, also if it moves."""
        self._leading[statement] = lines
        self.put_before(statement, lambda: [] if statement in self._taken else lines())

    def put_after(self, statement: ast.stmt, lines: Lines) -> None:
        self._require_own_lines(statement)
        added = self._added.setdefault((statement.end_lineno or 0) + 1, [])
        added.insert(sum(anchor.lineno <= statement.lineno for anchor, _ in added), (statement, lines))

    def swap(self, statement: ast.stmt, lines: Lines) -> None:
        self.erase(statement)
        self.put_before(statement, lines)

    def _is_gone(self, statement: ast.stmt) -> bool:
        added = (pair for pairs in self._added.values() for pair in pairs)
        anchors = (anchor for anchor, lines in added if any(x[:1] not in ("", "#") for x in lines()))
        if isinstance(statement, ast.With) and statement.lineno in self._dropped_lines:
            return all(map(self._is_gone, statement.body)) and statement not in anchors
        return statement in self._taken and statement not in anchors

    def _fill_emptied_blocks(self) -> None:
        pending = sorted(self._taken, key=self.source.start)
        for statement in pending:
            parent = self.source.parents[statement]
            if isinstance(parent, ast.With) and parent.lineno in self._dropped_lines:
                pending += [parent] * (parent not in pending)
            elif isinstance(parent, ast.If) and parent not in self._taken and self._is_idle(parent):
                self.erase(parent)
                pending.append(parent)
        for statement in pending:
            parent, block = self.source.parents[statement], self.source.block(statement)
            has_header = hasattr(parent, "lineno") and parent.lineno not in self._dropped_lines
            if has_header and all(isinstance(other, ast.stmt) and self._is_gone(other) for other in block):
                self.put_before(statement, lambda: ["pass"])

    def _is_idle(self, statement: ast.If) -> bool:
        is_elif = self.source.lines[statement.lineno - 1].lstrip().startswith("elif")
        is_empty = all(map(self._is_gone, statement.body + statement.orelse))
        return is_empty and not is_elif and is_effect_free(statement.test)

    def finish(self) -> str:
        self._fill_emptied_blocks()
        source, pieces = self.source, []
        # An insertion starts a new stretch, and so does a change of treatment.
        stretch, marks = 0, []
        for line in range(1, len(source.lines) + 2):
            stretch += line in self._added
            marks.append((line, (stretch, line in self._dropped_lines, self._outdents.get(line, 0))))
        for (_, is_dropped, width), group in groupby(marks, key=lambda mark: mark[1]):
            numbers = [line for line, _ in group]
            for anchor, lines in self._added.get(numbers[0], ()):
                indent = source.indent(anchor)[self._outdents.get(anchor.lineno, 0) :]
                pieces.append("".join((indent + x if x else "") + source.newline for x in lines()))
            if not is_dropped:
                edited = self._edited_lines(numbers[0], min(numbers[-1], len(source.lines)))
                pieces.append("".join(outdented(line, width) for line in edited))
        return joined_pieces(pieces, source.newline)

    def indented(self, lines: Iterable[str]) -> list[str]:
        return [self.tab + line if line else "" for line in lines]

    def call_lines(self, head: str, arguments: Sequence[str], depth: int, tail: str = "") -> list[str]:
        """`head(arguments)`, broken where it would be long at this depth."""
        room = _WIDTH - 4 * depth
        whole = f"{head}({', '.join(arguments)}){tail}"
        if len(whole) <= room or not arguments:
            return whole.splitlines()
        rows = [arguments[0]]
        for argument in arguments[1:]:
            if len(rows[-1]) + len(argument) + 7 <= room:
                rows[-1] += f", {argument}"
            else:
                rows[-1:] = [rows[-1] + ",", argument]
        return [f"{head}(", *self.indented("\n".join(rows).splitlines()), f"){tail}"]


class Editors:
    """`homes` says where each module that may be changed finds its helpers."""

    def __init__(self, survey: Survey, homes: Mapping[PurePath, HelperHome]) -> None:
        self._survey, self._homes = survey, homes
        self._editors: dict[Module, BlockEditor] = {}

    def __call__(self, module: Module) -> BlockEditor:
        if module not in self._editors:
            home = self._homes.get(module.path, HelperHome(PurePath(f"{HELPER}.py")))
            is_helper = module in self._survey.helper_modules
            self._editors[module] = BlockEditor(module, self._survey.names, None if is_helper else home)
        return self._editors[module]

    def texts(self) -> dict[PurePath, str]:
        return {m.path: self._text(m) for m, editor in self._editors.items() if editor.is_changed}

    def _text(self, module: Module) -> str:
        text = self._editors[module].finish()
        if module in self._survey.helper_modules:
            return text
        if module.path not in self._homes:
            reason = f"{module.path.name} would have to change too, and is not part of this run"
            raise HeldBack(module, module.source.tree.body[0], reason)
        importers = self._survey.modules.importers[module]
        is_shared = module.path.stem == "__init__" or any(other.scopes.stars for other in importers)
        return with_imports(module, text, self._homes[module.path], is_shared)
