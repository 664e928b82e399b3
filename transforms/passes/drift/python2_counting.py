"""Python 2 counted, cut and went through undecoded text in bytes. Python 3 does so in characters."""

import ast

from ...analysis.dygraph.objects import assigned_values
from ...engine.rewrite import Rewrite
from ...syntax.binder import literal
from ...syntax.source import called_word, walk
from .file_data import is_undecoded_text, looped_values
from .library_names import calls_of
from .python2_bytes import is_binary_data

_BY_BYTES = (
    "Python 2 {} this text byte by byte, and Python 3 goes by characters. "
    "Unless it is ASCII, use its .encode() to keep the old result."
)
# Positions that come from the text itself, and so are right in either unit
_MEASURES = {"len", "find", "rfind", "index", "rindex", "start", "end"}
_WIDEST_DELIMITER = 2  # A Chinese character has three bytes.


def keep_counting_bytes(rewrite: Rewrite) -> None:
    project, module, source = rewrite.project, rewrite.module, rewrite.source

    def is_text(node: ast.expr) -> bool:
        return is_undecoded_text(project, module, node) and not is_binary_data(project, module, node)

    looped = looped_values(module)
    looped += [
        text for call in calls_of(rewrite, "builtins.enumerate", "builtins.list") for text in call.args[:1]
    ]
    for text in looped:
        if is_undecoded_text(project, module, text):
            rewrite.todo(text, _BY_BYTES.format("went through"))
    for part in source.nodes(ast.Subscript):
        if _cuts_at_a_count(rewrite, part) and not _is_mutable(rewrite, part.value) and is_text(part.value):
            rewrite.todo(part, _BY_BYTES.format("cut"))
    for call in calls_of(rewrite, "builtins.len"):
        if len(call.args) == 1 and not _only_tests_for_empty(rewrite, call) and is_text(call.args[0]):
            if called_word(source.parents[call]) in ("range", "xrange"):
                rewrite.todo(call, _BY_BYTES.format("went through"))
            elif not _may_give_a_position(rewrite, call):
                rewrite.wrap(call.args[0], "fluid_compat.to_bytes(x)")


def _is_mutable(rewrite: Rewrite, node: ast.expr) -> bool:
    """Whether an item or a slice of it is assigned, which shows it to be no text."""
    uses = [node, *rewrite.module.uses_of(rewrite.module.bindings_of(node))]
    items = ((use, rewrite.source.parents[use]) for use in uses)
    return any(
        isinstance(item, ast.Subscript) and item.value is use and isinstance(item.ctx, ast.Store)
        for use, item in items
    )


def _cuts_at_a_count(rewrite: Rewrite, part: ast.Subscript) -> bool:
    """`text[:50]` does. `line[:-1]`, `line[:4] == "http"` and `line[: line.find(":")]` do not."""
    if not isinstance(part.slice, ast.Slice):
        return False
    if isinstance(test := rewrite.source.parents[part], ast.Compare):
        if all(isinstance(text := literal(other), str) and text.isascii() for other in test.comparators):
            return False
    return any(_is_a_count(rewrite, bound) for bound in (part.slice.lower, part.slice.upper) if bound)


def _is_a_count(rewrite: Rewrite, bound: ast.expr) -> bool:
    if isinstance(count := literal(bound), int):
        return abs(count) > _WIDEST_DELIMITER
    return not any(called_word(node) in _MEASURES for node in _made_of(rewrite, bound))


def _made_of(rewrite: Rewrite, bound: ast.expr) -> list[ast.AST]:
    """Its parts, and those of what its names were assigned."""
    names = (node for node in walk(bound) if isinstance(node, ast.Name))
    values = [bound, *(value for name in names for value in assigned_values(rewrite.module, name) if value)]
    return [node for value in values for node in walk(value)]


def _only_tests_for_empty(rewrite: Rewrite, length: ast.Call) -> bool:
    match rewrite.source.parents[length]:
        case ast.Compare(ops=[ast.Lt() | ast.GtE()], comparators=[ast.Constant(value=1)]):
            return True
        case ast.Compare(comparators=[ast.Constant(value=0)]) | ast.Compare(left=ast.Constant(value=0)):
            return True
        case parent:
            return isinstance(parent, ast.If | ast.While | ast.BoolOp | ast.UnaryOp)


def _may_give_a_position(rewrite: Rewrite, length: ast.Call) -> bool:
    """Whether the length can end up in an index, which now counts characters."""
    module, text = rewrite.module, ast.unparse(length.args[0])
    for part in module.nodes_in(module.function_of(length), ast.Subscript):
        is_scanned = isinstance(part.slice, ast.Name | ast.BinOp) and ast.unparse(part.value) == text
        if is_scanned or (isinstance(part.slice, ast.Slice) and length in _made_of(rewrite, part.slice)):
            return True
    return False
