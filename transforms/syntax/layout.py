"""The layout of a call's arguments, so that another list of arguments can be written in the same way."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from .binder import written_arguments
from .source import Source, has_multiline_string, split_lines

_OPENING_BRACKET = re.compile(r"(?:[\s)\\]|#[^\r\n]*)*\(")
_LONG_LINE = 100


@dataclass(frozen=True)
class Gap:
    """What follows a bracket or an argument: the comments and line ends, then the spaces after them."""

    line_ends: str = ""
    spaces: str = ""
    comma: bool = False

    @staticmethod
    def of(text: str, comma: bool = False) -> "Gap":
        cut = max(text.rfind("\n"), text.rfind("\r")) + 1
        return Gap(text[:cut], text[cut:], comma)

    @property
    def text(self) -> str:
        return "," * self.comma + self.line_ends + self.spaces


@dataclass(frozen=True)
class _Written:
    equals: str
    opening: str
    closing: str
    gap: Gap


@dataclass(frozen=True)
class Item:
    """An argument to write. `origin` is the index of the old argument whose place it takes."""

    keyword: str | None
    text: str
    origin: int | None = None
    keeps_brackets: bool = False


@lru_cache(maxsize=4096)
def _read_skeleton(skeleton: str) -> tuple[Gap, tuple[_Written, ...]]:
    """LibCST sees only the call's punctuation, so its cost does not grow with the arguments' depth."""
    import libcst

    module = libcst.parse_module(skeleton)
    call = libcst.ensure_type(module.body[0].children[0].children[0], libcst.Call)
    text = module.code_for_node
    written = []
    for argument in call.args:
        after, comma = text(argument.whitespace_after_arg), argument.comma
        if isinstance(comma, libcst.Comma):
            after = text(comma.whitespace_before).rstrip(" ") + text(comma.whitespace_after) + after
        written.append(
            _Written(
                text(argument.equal) if isinstance(argument.equal, libcst.AssignEqual) else "=",
                "".join(map(text, argument.value.lpar)),
                "".join(map(text, argument.value.rpar)),
                Gap.of(after, isinstance(comma, libcst.Comma)),
            )
        )
    return Gap.of(text(call.whitespace_before_args)), tuple(written)


class Layout:
    def __init__(self, source: Source, call: ast.Call) -> None:
        self._newline = source.newline
        found = _OPENING_BRACKET.match(source.text, source.end(call.func))
        assert found
        position, end = found.end(), source.end(call)
        self._call_column = source.start(call) - source.line_start(source.start(call))
        self._column = position - source.line_start(position)
        self._value_columns = []
        skeleton = "f("
        for argument in written_arguments(call):
            value = argument.value if isinstance(argument, ast.keyword | ast.Starred) else argument
            self._value_columns.append(source.start(value) - source.line_start(source.start(value)))
            # A generator that is the only argument shares the call's brackets.
            skeleton += source.text[position : max(position, source.start(value))] + "_"
            position = min(source.end(value), end - 1)
        self._lead, self._written = _read_skeleton(skeleton + source.text[position:end])

    def write(self, callee: str, items: Sequence[Item], prefix_width: int = 0) -> str:
        """The new call, which starts `prefix_width` columns to the right of where the old one did."""
        if not items:
            return f"{callee}()"
        texts = [self._item_text(item) for item in items]
        gaps = [*self._inner_gaps(items), self._last_gap(items[-1])]
        inside = self._lead.text
        for index, (text, gap) in enumerate(zip(texts, gaps, strict=True)):
            if index and items[index].origin is None and not gaps[index - 1].line_ends:
                inside = self._break_if_long(inside, text)
            inside += self._lined_up(items[index], text, inside) + gap.text
        shift = self._call_column + prefix_width + len(callee) + 1 - self._column
        return f"{callee}({inside if self._lead.line_ends else shift_lines(inside, self._column, shift)})"

    def _item_text(self, item: Item) -> str:
        old = _Written("=", "", "", Gap()) if item.origin is None else self._written[item.origin]
        text = old.opening + item.text + old.closing if item.keeps_brackets else item.text
        return item.keyword + old.equals + text if item.keyword else text

    def _lined_up(self, item: Item, text: str, before: str) -> str:
        """An argument of several lines moves as a whole if its keyword or what precedes it changes width."""
        if item.origin is None or not item.keeps_brackets or "\n" not in item.text:
            return text
        ahead = " " * self._column + before + text[: text.rindex(item.text)]
        old = self._value_columns[item.origin]
        return shift_lines(text, old, len(ahead.rpartition("\n")[2]) - old)

    def _inner_gaps(self, items: Sequence[Item]) -> list[Gap]:
        """Reordered arguments take over the gaps by position, unless a comment has to stay with one."""
        own = [item.origin for item in items]
        in_order = iter(sorted(origin for origin in own if origin is not None))
        places = [None if origin is None else next(in_order) for origin in own]
        if places != own and any("#" in old.gap.line_ends for old in self._written):
            return [self._gap_between(origin, None) for origin in own[:-1]]
        return [self._gap_between(one, other) for one, other in pairwise(places)]

    def _usual_gap(self) -> Gap:
        inner = [old.gap for old in self._written[:-1]]
        if inner and all(gap.line_ends for gap in inner):
            return Gap(self._newline, inner[0].spaces, True)
        if not inner and self._lead.line_ends and self._written and self._written[0].gap.line_ends:
            return Gap(self._newline, self._lead.spaces, True)
        return Gap("", " ", True)

    def _gap_between(self, one: int | None, other: int | None) -> Gap:
        usual = self._usual_gap()
        if one is None:
            return usual
        own = self._written[one].gap
        if one == len(self._written) - 1:
            if "#" in own.line_ends:
                return Gap(own.line_ends, self._continuation() or own.spaces, True)
            return usual
        if other is None:
            return own if "#" in own.line_ends else usual
        # The line break after a dropped argument still has a job to do.
        return next((old.gap for old in self._written[one:other] if old.gap.line_ends), own)

    def _last_gap(self, item: Item) -> Gap:
        if not self._written:
            return Gap()
        closing = self._written[-1].gap
        own = Gap() if item.origin is None else self._written[item.origin].gap
        if own is closing:
            return closing
        if "#" in own.line_ends:
            return Gap(own.line_ends, closing.spaces if closing.line_ends else own.spaces, own.comma)
        return replace(closing, line_ends=self._newline if closing.line_ends else "")

    def _continuation(self) -> str | None:
        gaps = [self._lead, *(old.gap for old in self._written[:-1])]
        return next((gap.spaces for gap in reversed(gaps) if gap.line_ends), None)

    def _break_if_long(self, inside: str, added: str) -> str:
        indent = self._continuation()
        if indent is not None and len(inside) - inside.rfind("\n") + len(added) > _LONG_LINE:
            return inside.rstrip(" ") + self._newline + indent
        return inside


def shift_lines(text: str, column: int, shift: int) -> str:
    """Move the continuation lines that are lined up at `column` or beyond, as their bracket has moved."""
    if not shift or "\n" not in text or has_multiline_string(text):
        return text
    first, *rest = split_lines(text)
    moved = []
    for line in rest:
        indent = len(line) - len(line.lstrip(" "))
        moved.append(" " * (indent + shift) + line[indent:] if indent >= column else line)
    return first + "".join(moved)


def outdented(line: str, width: int) -> str:
    return line[min(width, len(line) - len(line.lstrip(" \t"))) :]


def joined_pieces(pieces: Iterable[str], newline: str) -> str:
    """Where two pieces meet, the blank lines of one are enough."""
    lines: list[str] = []
    for piece in pieces:
        new = split_lines(piece)
        if new and lines and not lines[-1].endswith(("\n", "\r")):
            lines[-1] += newline
        code = [line for line in lines[-4:] if line.strip()]
        present = next((n for n, line in enumerate(reversed(lines)) if line.strip()), 2)
        opens_block = bool(code) and code[-1].rstrip().endswith(":") and not code[-1].lstrip().startswith("#")
        leading = next((n for n, line in enumerate(new) if line.strip()), len(new))
        lines += new[leading if opens_block else min(present, leading) :]
    return "".join(lines)
