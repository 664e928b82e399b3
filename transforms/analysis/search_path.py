"""What a module adds to `sys.path`, and what it imports by a string."""

import ast
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..syntax.source import Source, last_word

_SAME_PATH = {"Path", "absolute", "abspath", "as_posix", "normpath", "realpath", "resolve", "str"}
OWN_FOLDER = "os.path.dirname(os.path.realpath(__file__))"
_AS_WRITTEN = re.compile(rf"sys\.path\.append\((os\.path\.join\({re.escape(OWN_FOLDER)}, )?'[^']*'\)+")
_IMPORTERS = {"__import__", "import_module"}


class PathEdit(NamedTuple):
    """`folder` is relative to the module's own, or None if it is only known at run time.

    `serves` is the dotted name that the next line imports, if the edit has the form that a run writes.
    """

    line: int
    folder: str | None
    serves: tuple[str, ...] = ()


def path_edits(source: Source) -> Iterator[PathEdit]:
    for node in source.nodes(ast.Attribute) if "sys.path" in source.text else ():
        if node.attr == "path" and last_word(node.value) == "sys":
            match source.statement(node):
                case ast.Expr(value=ast.Call(func=ast.Attribute(value=receiver), args=[*_, added])):
                    if receiver is node:
                        for item in getattr(added, "elts", [added]):
                            yield PathEdit(node.lineno, _folder(source, item), _served_by(source, node))
                case ast.Assign(targets=[target]) | ast.AugAssign(target=target) if node in ast.walk(target):
                    yield PathEdit(node.lineno, None)


def _served_by(source: Source, path: ast.Attribute) -> tuple[str, ...]:
    statement = source.statement(path)
    block = source.block(statement)
    match block[block.index(statement) + 1 :][:1] if _AS_WRITTEN.fullmatch(ast.unparse(statement)) else []:
        case [ast.Import(names=[alias])]:
            return (*alias.name.split("."),)
        case [ast.ImportFrom(module=str(package), names=[alias], level=0)]:
            return (*package.split("."), alias.name)
    return ()


def _folder(source: Source, node: ast.expr) -> str | None:
    """The current folder is taken to be the module's."""

    def joined(*parts: ast.expr | str) -> str | None:
        texts = [part if isinstance(part, str) else _folder(source, part) for part in parts]
        known = [text for text in texts if text is not None]
        return posixpath.normpath("/".join(known)) if len(known) == len(texts) else None

    match node:
        case ast.Constant(value=str(text)):
            return text.replace("\\", "/") or "."
        case ast.Name(id="__file__"):
            return "file.py"
        case ast.Name(id=name):
            earlier = (s for s in source.tree.body if isinstance(s, ast.Assign) and s.lineno < node.lineno)
            values = [s.value for s in earlier if last_word(s.targets[0]) == name]
            return _folder(source, values[-1]) if values else None
        case ast.Attribute(attr="pardir"):
            return ".."
        case ast.Attribute(attr="parent"):
            return joined(node.value, "..")
        case ast.BinOp(op=ast.Div() | ast.Add()):
            return joined(node.left, node.right)
        case ast.Call(func=function, args=arguments):
            word = last_word(function)
            if word in _SAME_PATH:
                return joined(arguments[0] if arguments else getattr(function, "value", "."))
            if word in ("dirname", "join", "getcwd"):
                return joined(*arguments, ".." if word == "dirname" else ".")
    return None


def _spelled_out(source: Source, value: ast.expr) -> ast.expr:
    """For a variable that the statement before assigns, what it is given there."""
    match source.previous(source.statement(value)):
        case ast.Assign(targets=[ast.Name(id=name)], value=assigned) if name == getattr(value, "id", None):
            return assigned
    return value


def imports_by_string(source: Source) -> Iterator[tuple[ast.Call, str]]:
    """Each with the dotted name, which ends in a dot where the last part is only known at run time."""
    for call in source.nodes(ast.Call) if any(word in source.text for word in _IMPORTERS) else ():
        if call.args and last_word(call.func) in _IMPORTERS:
            match _spelled_out(source, call.args[0]):
                case ast.Constant(value=str(name)):
                    yield call, name
                case (
                    ast.BinOp(left=ast.Constant(value=str(start)))
                    | ast.JoinedStr(values=[ast.Constant(value=str(start)), *_])
                    | ast.Call(func=ast.Attribute(value=ast.Constant(value=str(start)), attr="format"))
                ):
                    yield call, start.partition("%")[0].partition("{")[0].rpartition(".")[0] + "."
