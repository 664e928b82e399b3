"""Comments and docstrings never change what a program becomes, whatever they say."""

import ast
import io
import random
import re
import tokenize
from functools import cache
from pathlib import Path

import pytest

import paddle_migrate

TESTS = Path(__file__).parent.parent
FILES = [*TESTS.glob("whole/programs/*/main.py"), *TESTS.glob("rules/programs/dygraph_*.py")]
PROGRAMS = {f"{file.parent.name}/{file.stem}": file for file in sorted(FILES)}
WITH_DOCSTRING = (ast.Module, ast.ClassDef, ast.FunctionDef)


@cache
def phrases():
    """Whatever the tool could be looking for: its own short strings, and lines of real programs."""
    found = set()
    for file in Path(paddle_migrate.transforms.__file__).parent.glob("**/*.py"):
        constants = (node.value for node in ast.walk(ast.parse(file.read_bytes())) if hasattr(node, "kind"))
        found.update(text for text in constants if isinstance(text, str) and len(text) < 30)
    for file in FILES:
        found.update(line.strip() for line in file.read_text("utf-8").splitlines())
    # Directives and TODO marks are comments that are meant to be read.
    return sorted(p for p in found if p.isascii() and p.isprintable() and not re.search("migrate|coding", p))


def without_docstrings(text):
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, WITH_DOCSTRING) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree)


def with_remarks(text, rng):
    """The module's docstring and a comment hold every phrase. Others go into each function, line and call."""
    tree, everything = ast.parse(text), " ".join(phrases())
    for node in ast.walk(tree):
        if isinstance(node, WITH_DOCSTRING):
            words = everything if node is tree else " ".join(rng.sample(phrases(), 100))
            node.body.insert(0, ast.Expr(ast.Constant(words)))
    text, depth = ast.unparse(tree) + "\n", 0
    lines, places = text.splitlines(keepends=True), []
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        depth += (token.string in ("(", "[")) - (token.string in (")", "]"))
        if token.type == tokenize.NEWLINE:
            places.append((*token.start, ""))
        elif token.string == "," and depth and "f'" not in token.line and rng.random() < 0.3:
            places.append((*token.end, "\n"))
    for row, column, ending in reversed(places):
        line = lines[row - 1]
        lines[row - 1] = f"{line[:column]}  # {' '.join(rng.sample(phrases(), 3))}{ending}{line[column:]}"
    return "".join(lines) + f"# {everything}\n"


def outcome(text):
    migrated = paddle_migrate.migrate_source(text)
    return without_docstrings(migrated.text), migrated.helpers, sorted(f.message for f in migrated.findings)


@pytest.mark.parametrize("name", PROGRAMS)
def test_remarks_do_not_change_the_code(name):
    bare = without_docstrings(PROGRAMS[name].read_text("utf-8"))
    assert outcome(with_remarks(bare, random.Random(name))) == outcome(bare)


def test_a_comment_moves_with_its_argument():
    call = "fluid.layers.fill_constant(\n    [2],\n    'int64',  # type\n    7,  # value\n)\n"
    lines = paddle_migrate.migrate_source(f"import paddle.fluid as fluid\n{call}").text.splitlines()
    assert lines[-4:] == ["    [2],", "    7,  # value", "    'int64',  # type", ")"]
