"""The one editor. Passes queue edits against the original tree, and the text is spliced once at the end.

An edit is a function that is called late, so that it sees the edits inside it, whichever pass made them.
"""

import ast
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from .code import Code, precedence, required_precedence
from .layout import shift_lines
from .source import Source, Statement, comments_in, indented, split_lines

Render = Callable[[], Code]
Lines = Callable[[], Sequence[str]]

# Of two edits with one span, the lower level holds the other.
_INSERTION, _STATEMENT, _EXPRESSION = range(3)
# They mark the lines to indent once all edits are in place. No source can hold a null character.
_OPEN, _CLOSE = "\0(", "\0)"


@dataclass
class _Edit:
    start: int
    end: int
    level: int
    render: Render
    node: ast.AST | None = None
    result: Code | None = None
    # Lines that follow one statement come before those that lead up to the next.
    is_trailing: bool = False

    @property
    def order(self) -> tuple[int, bool, int, int, bool]:
        return self.start, self.level != _INSERTION, -self.end, self.level, not self.is_trailing


class Editor:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._edits: list[_Edit] = []
        self._by_node: dict[ast.AST, _Edit] = {}
        # For a node that was wrapped first: what a later pass has put inside the wrapper, if any has
        self._cores: dict[ast.AST, Render | None] = {}
        self._sorted = 0
        self._comments: dict[int, list[str]] = {}
        # The comments of arguments that an edit drops, which go above its statement
        self._rescued: dict[int, tuple[int, list[str]]] = {}
        self._removed: set[Statement] = set()
        self._growth: list[tuple[int, int]] = []
        # Edits that start at such an offset are dropped.
        self.is_frozen: Callable[[int], bool] = lambda offset: False

    def discard_edits(self) -> None:
        """They refer back to the editor, which would keep the syntax tree until a garbage collection."""
        self._edits.clear()
        self._by_node.clear()
        self._cores.clear()
        self.is_frozen = lambda offset: False

    def is_replaced(self, node: ast.AST) -> bool:
        return node in self._by_node

    def replace(self, node: ast.expr, render: Render) -> None:
        if node in self._cores and self._cores[node] is None:
            self._cores[node] = render
        else:
            self._add(_Edit(self.source.start(node), self.source.end(node), _EXPRESSION, render, node))

    def wrap(self, node: ast.expr, wrapper: Callable[[Code], Code]) -> None:
        """Replace the node by something built around what it has become so far."""
        if edit := self._by_node.get(node):
            inner = edit.render
            edit.render = lambda: wrapper(inner())
        else:
            self.replace(node, lambda: wrapper(self._core_of(node)))
            self._cores[node] = None

    def _core_of(self, node: ast.expr) -> Code:
        return render() if (render := self._cores[node]) else self._with_inner_edits(node)

    def replace_text(self, start: int, end: int, text: str) -> None:
        """For what is no node of its own, such as an operator or the name of an attribute."""
        self._add(_Edit(start, end, _EXPRESSION + 1, lambda: Code(text)))

    def replace_statement(self, statement: ast.stmt, lines: Lines) -> None:
        def render() -> Code:
            alone = self.source.starts_line(statement)
            if not alone:
                return Code("; ".join(filter(None, lines())))
            return Code(self._indented(statement, lines()).strip())

        self._add(
            _Edit(self.source.start(statement), self.source.end(statement), _STATEMENT, render, statement)
        )

    def remove(self, statement: ast.stmt) -> None:
        """Delete a statement. Its comments stay, and so does a `pass` where the syntax needs one."""
        source = self.source
        self._removed.add(statement)
        emptied = self._removed.issuperset(source.block(statement))
        if not source.stands_alone(statement) or (emptied and source.parents[statement] is not source.tree):
            self.replace_statement(statement, lambda: ["pass"])
            return
        start, end = source.line_starts[statement.lineno - 1], source.line_starts[statement.end_lineno or 0]
        kept = self._indented(statement, comments_in(source.text[start:end]))
        self._add(_Edit(start, end, _STATEMENT, lambda: Code(kept)))

    def insert_before(self, statement: ast.stmt, lines: Lines) -> None:
        if self.source.starts_line(statement):
            self.insert_at_line(
                self.source.opening_line(statement), lambda: self._indented(statement, lines())
            )
        else:
            self._insert(self.source.start(statement), lambda: "".join(f"{x}; " for x in lines() if x))

    def insert_first_before(self, statement: ast.stmt, lines: Lines) -> None:
        """Above whatever else is put before the statement."""
        self.insert_before(statement, lines)
        self._edits.insert(0, self._edits.pop())

    def insert_after(self, statement: ast.stmt, lines: Lines) -> None:
        source = self.source
        if source.stands_alone(statement):
            self.insert_at_line((statement.end_lineno or 0) + 1, lambda: self._indented(statement, lines()))
        else:
            self._insert(source.end(statement), lambda: "".join(f"; {line}" for line in lines() if line))
        self._edits[-1].is_trailing = True

    def give_own_lines(self, statements: Sequence[Statement], step: str) -> None:
        """Split the statements of a line, which semicolons join or which follow a header's colon."""
        source, first = self.source, statements[0]
        is_inline = not source.starts_line(first)
        indent = source.indent(source.statement(source.parents[first]) if is_inline else first)
        for start in map(source.start, statements[not is_inline :]):
            gap = len(source.text[:start].rstrip("; \t\\\r\n"))
            self.replace_text(gap, start, source.newline + indent + step * is_inline)
        end, rest = source.end(statements[-1]), source.rest_of_line(statements[-1])
        if rest.lstrip().startswith(";"):
            self.replace_text(end, end + rest.index(";") + 1, "")

    def enclose(self, statements: Sequence[ast.stmt], head: Lines) -> None:
        """Put statements under the `with` line that ends `head`. The first of them must start a line."""
        first = statements[0]
        step = self.source.indent(first).removeprefix(self.source.indent(self.source.parents[first]))  # type: ignore[arg-type]
        opening = self.source.opening_line(first)
        while self.source.lines[opening - 2].lstrip().startswith("#"):
            opening -= 1
        self.insert_at_line(opening, lambda: f"{self._indented(first, head())}{_OPEN}{step}{_OPEN}")
        self._edits.insert(0, self._edits.pop())
        self._insert(self.source.line_starts[statements[-1].end_lineno or 0], lambda: _CLOSE)
        self._edits[-1].is_trailing = True

    def insert_at_line(self, line: int, text: Callable[[], str]) -> None:
        source, offset = self.source, self.source.line_starts[line - 1]
        unfinished = offset == len(source.text) and source.text[-1:] not in ("", "\n", "\r")
        self._insert(offset, lambda: source.newline + text().rstrip("\r\n") if unfinished else text())

    def comment_above(self, node: ast.AST, comment: str) -> None:
        """Put a comment on its own line above the node's statement, unless it already stands there."""
        line = self.source.opening_line(node)
        above = line - 1
        while above and self.source.lines[above - 1].lstrip().startswith("#"):
            if self.source.lines[above - 1].strip() == comment:
                return
            above -= 1
        if comment not in self._comments.setdefault(line, []):
            self._comments[line].append(comment)

    def code(self, node: ast.expr) -> Code:
        """What the expression has become. Call it only from inside an edit."""
        edit = self._by_node.get(node)
        return self._rendered(edit) if edit else self._with_inner_edits(node)

    def settle(self) -> None:
        """Work out every edit queued so far, so that what they ask for on the way is known."""
        self._splice(0, len(self.source.text), _INSERTION)

    def result(self) -> str:
        self.settle()
        for line, comments in self._rescued.values():
            self._comments[line] = [*comments, *self._comments.get(line, [])]
        for line, comments in self._comments.items():
            text = self.source.lines[line - 1]
            indent = text[: len(text) - len(text.lstrip(" \t"))]
            block = "".join(indent + comment + self.source.newline for comment in comments)
            self._insert(self.source.line_starts[line - 1], lambda block=block: block)  # type: ignore[misc]
        self._comments = {}
        growth: list[tuple[int, int]] = []
        text = self._splice(0, len(self.source.text), _INSERTION, growth)
        self._growth = list(zip((end for end, _ in growth), accumulate(n for _, n in growth), strict=True))
        while _OPEN in text:
            before, step, rest = text.rsplit(_OPEN, 2)
            body, _, after = rest.partition(_CLOSE)
            text = before + indented(body, step) + after
        return text

    def new_line_of(self, node: ast.AST) -> int:
        """The line of `result()` on which the node now stands."""
        start = self.source.start(node)
        line: int = node.lineno  # type: ignore[attr-defined]
        before = bisect_right(self._growth, start, key=lambda grown: grown[0])
        return line + (self._growth[before - 1][1] if before else 0)

    def _indented(self, statement: Statement, lines: Sequence[str]) -> str:
        indent = self.source.indent(statement)
        return "".join((indent + line if line else "") + self.source.newline for line in lines)

    def _insert(self, offset: int, text: Callable[[], str]) -> None:
        self._add(_Edit(offset, offset, _INSERTION, lambda: Code(text())))

    def _add(self, edit: _Edit) -> None:
        if edit.level != _INSERTION and self.is_frozen(edit.start):
            return
        if edit.node is not None:
            assert edit.node not in self._by_node, f"two passes replace {self.source.segment(edit.node)}"
            self._by_node[edit.node] = edit
        self._edits.append(edit)

    def _with_inner_edits(self, node: ast.expr) -> Code:
        start, end = self.source.start(node), self.source.end(node)
        text = self._splice(start, end, _EXPRESSION + 1)
        if isinstance(node, ast.Tuple) and not self._is_bracketed(node):
            return Code(f"({text})")
        return Code(text, precedence(node))

    def _is_bracketed(self, node: ast.Tuple) -> bool:
        opens = self.source.text[self.source.start(node)] == "("
        return opens and (not node.elts or self.source.start(node.elts[0]) > self.source.start(node))

    def _rendered(self, edit: _Edit) -> Code:
        if edit.result is None:
            edit.result = edit.render()
        return edit.result

    def _splice(self, start: int, end: int, level: int, growth: list[tuple[int, int]] | None = None) -> str:
        """The text of a span with the edits inside it. One with the very same span counts from `level` on.

        Where a callee changes its width, the arguments that are lined up with its bracket move too.
        """
        if self._sorted != len(self._edits):
            self._edits.sort(key=lambda edit: edit.order)
            self._sorted = len(self._edits)
        pieces, position, whole = [], start, level == _INSERTION
        for index in range(bisect_left(self._edits, start, key=lambda edit: edit.start), len(self._edits)):
            edit = self._edits[index]
            if edit.start > end:
                break
            holds_span = (edit.start, edit.end) == (start, end) and edit.level < level
            if (
                edit.start < position
                or edit.end > end
                or holds_span
                or (edit.level == _INSERTION and not whole)
            ):
                continue
            old, new = self.source.text[edit.start : edit.end], self._placed(edit)
            if whole and edit.node is not None and "#" in old:
                lost = Counter(comments_in(old)) - Counter(comments_in(new))
                self._rescued[edit.start] = self.source.opening_line(edit.node), [*lost.elements()]
            if growth is not None:
                growth.append((edit.end, len(split_lines(new + ".")) - len(split_lines(old + "."))))
            pieces += [self.source.text[position : edit.start], new]
            position = edit.end
            bracket, closing = self.source.lined_up_calls.get(position, (end, end))
            if closing < end and "\n" not in old + new:
                arguments = self._splice(position, closing, level, growth)
                column = bracket + 1 - self.source.line_start(bracket)
                pieces.append(shift_lines(arguments, column, len(new) - len(old)))
                position = closing
        return "".join(pieces) + self.source.text[position:end]

    def _placed(self, edit: _Edit) -> str:
        code = self._rendered(edit)
        if not isinstance(edit.node, ast.expr):
            return code.text
        required = required_precedence(self.source.parents[edit.node], edit.node)
        # An original that bound too loosely for its place already has brackets round it.
        return code.text if precedence(edit.node) < required else code.at_least(required)
