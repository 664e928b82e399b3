"""Turns Python 2 syntax into Python 3 with Bowler, so that the passes can read it."""

import importlib
import logging
import re
import warnings
from functools import cache
from typing import Any

from .source import parse

_SYNTAX = """
    apply except exec execfile funcattrs input long ne numliterals paren print raise renames repr tuple_params
    xreadlines
"""
# For code that Python 3 can parse, but runs in another way
_HABITS = """
    dict filter has_key itertools itertools_imports map metaclass next nonzero urllib xrange zip
"""
_ONE_VIEW = re.compile(r"[\w.]+\.(iter)?(items|keys|values)\(\)")
_INDENT = re.compile(r"^[ \t]+")
_SHEBANG = re.compile(r"\A(#!.*\bpython)2[.\d]*")


@cache
def _tool(fixers: str, kept_lines: frozenset[int]) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from bowler.tool import BowlerTool

    def fixer(name: str) -> Any:
        module = importlib.import_module(f"fissix.fixes.fix_{name}")
        base = getattr(module, "Fix" + name.title().replace("_", ""))

        def match(self: Any, node: Any) -> Any:
            is_kept = node.get_lineno() in kept_lines or (name in _NEEDLESS and _NEEDLESS[name](node))
            return not is_kept and base.match(self, node)

        return type(base.__name__, (base,), {"match": match})

    tool = BowlerTool([fixer(name) for name in fixers.split()], interactive=False, silent=True)
    tool.logger = logging.Logger(__name__, logging.CRITICAL)  # The caller reports what cannot be parsed.
    return tool


def _is_print_call(node: Any) -> bool:
    """`print("%d" % n)` needs no second pair of brackets."""
    match node.children:
        case [_, argument] if [str(part).strip() for part in argument.children[::2]] == ["(", ")"]:
            return not any(getattr(part, "value", "") == "," for part in argument.children[1].children)
    return False


def _is_view_enough(node: Any) -> bool:
    """`d.items()` needs no `list` where `sorted` or a comprehension goes through it at once."""
    if not _ONE_VIEW.fullmatch(str(node).strip()):
        return False
    holder = node.parent
    outer = holder.parent and holder.parent.parent
    opening = getattr(outer.children[0], "value", "") if outer else ""
    if getattr(holder.children[0], "value", "") == "for":
        table = str(node).strip().rpartition(".")[0]
        mentions = re.findall(rf"\b{re.escape(table)}\b", str(holder.parent))
        return opening in ("[", "{") and len(mentions) == 1  # Or else it may change the dict.
    return opening == "sorted" and holder.children[0] is node and str(holder.children[1]).strip() == ","


_NEEDLESS = {"print": _is_print_call, "dict": _is_view_enough}


def _without_ur(tree: Any) -> None:
    r"""In `ur"\d\u4e00"`, only `\u` was an escape."""
    for leaf in tree.leaves():
        if re.match("(?i)ur['\"]", leaf.value):
            escape = re.compile(r"""\\([\\'"]|(?![uU]))""")
            leaf.value = "u" + escape.sub(
                lambda found: "\\\\" + "\\" * len(found[1]) + found[1], leaf.value[2:]
            )


def asks_for_python2(text: str) -> bool:
    return _SHEBANG.match(text) is not None


def as_python3(text: str, *, parses: bool = False, kept_lines: frozenset[int] = frozenset()) -> str | None:
    """None if the text is no Python 2 either. With `parses`, its syntax is already that of Python 3."""
    from fissix.pgen2.tokenize import TokenError

    ending = "" if text.endswith("\n") else "\n"
    try:
        tool = _tool(_HABITS if parses else _SYNTAX + _HABITS, kept_lines)
        tree = tool.refactor_string(text + ending, "<source>")
        if tree is None:
            return None
        _without_ur(tree)
        converted = _SHEBANG.sub(r"\g<1>3", str(tree).removesuffix(ending))
        if "\r\n" in text:
            converted = re.sub(r"(?<!\r)\n", "\r\n", converted)
        try:
            parse(converted)
        except TabError:
            parse(converted := _without_tabs(tree, converted))
    except (SyntaxError, TokenError, ValueError, RecursionError):
        return None
    return converted


def _without_tabs(tree: Any, text: str) -> str:
    """Python 2 let tabs and spaces mix, with a tab stop every 8 columns. Those in strings are data."""
    in_strings, line = set[int](), 0
    for leaf in tree.leaves():
        line += leaf.prefix.count("\n")
        breaks = leaf.value.count("\n")
        if leaf.value.strip():
            in_strings.update(range(line + 1, line + breaks + 1))
        line += breaks
    return "\n".join(
        row if index in in_strings else _INDENT.sub(lambda indent: indent.group().expandtabs(8), row)
        for index, row in enumerate(text.split("\n"))
    )
