"""Turns Python 2 syntax into Python 3 with Bowler, so that the passes can read it."""

import importlib
import logging
import re
import warnings
from functools import cache
from typing import Any

from .source import parse

_FIXERS = """
    apply basestring dict except exec execfile filter funcattrs has_key imports input itertools
    itertools_imports long map metaclass ne next nonzero numliterals paren print raise raw_input reduce
    renames repr standarderror tuple_params unicode urllib xrange xreadlines zip
"""
_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)
_SHEBANG = re.compile(r"#!.*\bpython2")


@cache
def _tool() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from bowler.tool import BowlerTool

    def fixer(name: str) -> Any:
        module = importlib.import_module(f"fissix.fixes.fix_{name}")
        return getattr(module, "Fix" + name.title().replace("_", ""))

    tool = BowlerTool([fixer(name) for name in _FIXERS.split()], interactive=False, silent=True)
    tool.logger = logging.Logger(__name__, logging.CRITICAL)  # The caller reports what cannot be parsed.
    return tool


def asks_for_python2(text: str) -> bool:
    return _SHEBANG.match(text) is not None


def as_python3(text: str) -> str | None:
    """None if the text is no Python 2 either."""
    ending = "" if text.endswith("\n") else "\n"
    try:
        tree = _tool().refactor_string(text + ending, "<source>")
        if tree is None:
            return None
        converted = str(tree).removesuffix(ending)
        if "\r\n" in text:
            converted = re.sub(r"(?<!\r)\n", "\r\n", converted)
        try:
            parse(converted)
        except TabError:  # Python 2 let tabs and spaces mix, with a tab stop every 8 columns.
            converted = _INDENT.sub(lambda indent: indent.group().expandtabs(8), converted)
            parse(converted)
    except (SyntaxError, ValueError, RecursionError):
        return None
    return converted
