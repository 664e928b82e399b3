"""The helpers in runtime/, and the text of a `fluid_compat.py` that holds some of them."""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import PurePath

from ..signatures import NEW
from ..syntax.binder import Signature
from ..syntax.source import parse, split_lines, walk

MODULE = "fluid_compat"
HEADER = '''"""What this project used from Paddle 1.x and Paddle 2.6 has no single call for.

Written by paddle-migrate. It needs nothing from that tool and is yours to edit: a later run only adds to it.
"""
'''
_MARK = "Written by paddle-migrate."
_FOR_OUR_CHECKERS = re.compile(r"  # (type: ignore|noqa|fmt:).*")
_FUTURE = "from __future__ import annotations"


@dataclass(frozen=True)
class Helper:
    name: str
    text: str

    @cached_property
    def node(self) -> ast.stmt:
        return parse(self.text).body[0]

    @cached_property
    def mentions(self) -> set[str]:
        nodes = walk(self.node)
        local = {n.arg for n in nodes if isinstance(n, ast.arg)}
        local |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        return {n.id for n in nodes if isinstance(n, ast.Name)} - local

    @property
    def signature(self) -> Signature | None:
        node = self.node
        if isinstance(node, ast.FunctionDef):
            return Signature.of(node.args)
        if not isinstance(node, ast.ClassDef):
            return None
        for method in node.body:
            if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                return Signature.of(method.args).without_first()
        return NEW.signature(ast.unparse(node.bases[-1])) if node.bases else None


def _defined_name(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


def _helper(statement: ast.stmt, lines: list[str]) -> Helper | None:
    """A definition with the comments above it."""
    if (name := _defined_name(statement)) is None:
        return None
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    while lines[first - 2].startswith("#"):
        first -= 1
    helper = Helper(name, "".join(lines[first - 1 : statement.end_lineno]))
    vars(helper)["node"] = statement  # It need not be parsed again.
    return helper


@cache
def _runtime() -> tuple[dict[str, Helper], dict[str, str]]:
    """The helpers by name, and the import line behind each name that they take from outside."""
    helpers: dict[str, Helper] = {}
    imports = {"paddle": "import paddle", "F": "import paddle.nn.functional as F", "types": "import types"}
    for file in sorted(files(__package__).joinpath("runtime").iterdir(), key=lambda file: file.name):
        text = file.read_text("utf-8") if file.name.endswith(".py") else ""
        text = _FOR_OUR_CHECKERS.sub("", text)
        statements, lines = parse(text).body, split_lines(text)
        for statement in statements:
            if helper := _helper(statement, lines):
                assert helper.name not in helpers, f"two helpers are called {helper.name}"
                helpers[helper.name] = helper
            elif isinstance(statement, ast.Import):
                imports.update({a.asname or a.name: ast.unparse(statement) for a in statement.names})
            elif isinstance(statement, ast.ImportFrom) and not statement.level:
                imports.update({a.name: f"from {statement.module} import {a.name}" for a in statement.names})
    return helpers, imports


def runtime_helpers() -> Mapping[str, Helper]:
    return _runtime()[0]


def is_ours(text: str) -> bool:
    return _MARK in text


def is_helper_module(path: PurePath, text: str) -> bool:
    return path.stem.startswith(MODULE) and is_ours(text)


def module_text(wanted: Iterable[Helper], available: Mapping[str, Helper], existing: str | None) -> str:
    """A module with these helpers and all that they need. An existing one keeps every line that it has."""
    statements = parse(existing or "").body
    present = {_defined_name(statement) for statement in statements}
    added: dict[str, Helper] = {}

    def add(helper: Helper) -> None:
        if helper.name not in present:
            present.add(helper.name)
            for name in sorted(helper.mentions):
                if name in available:
                    add(available[name])
            added[helper.name] = helper

    for helper in sorted(wanted, key=lambda helper: helper.name):
        add(helper)
    if not added:
        return existing or ""
    known = _runtime()[1]
    needed = {known[name] for helper in added.values() for name in helper.mentions if name in known}
    needed -= {ast.unparse(statement) for statement in statements}
    third_party = sorted(line for line in needed if line.split()[1].startswith(("paddle", "numpy")))
    standard = sorted(needed.difference(third_party), key=lambda line: (line.startswith("from"), line))
    groups = ["".join(f"{line}\n" for line in group) for group in (standard, third_party) if group]
    body = "".join(f"\n\n{helper.text}" for helper in added.values())
    if existing is None:
        return "\n".join([HEADER, f"{_FUTURE}\n", *groups]) + body
    lines = split_lines(existing)
    imports = [s.end_lineno or 0 for s in statements if isinstance(s, ast.Import | ast.ImportFrom)]
    cut = max(imports, default=len(lines))
    newline = "\r\n" if "\r\n" in existing else "\n"
    head = "".join([*lines[:cut], *(group.replace("\n", newline) for group in groups), *lines[cut:]])
    return head.rstrip("\r\n") + f"\n{body}".replace("\n", newline)


def merged(text: str, other: str) -> str:
    """One helper module with what another holds besides."""
    lines = split_lines(other)
    found = {helper.name: helper for statement in parse(other).body if (helper := _helper(statement, lines))}
    return module_text(found.values(), found, text)
