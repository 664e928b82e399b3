"""Works out a project's tests of `paddle.__version__` for a given version, without running its code."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from typing import Any

from ..syntax.source import walk
from .modules import Module
from .names import Definition
from .project import Project

_FIELDS: dict[str, Callable[[str], str]] = {
    "paddle.__version__": str,
    "paddle.version.full_version": str,
    "paddle.version.major": lambda version: version.split(".")[0],
    "paddle.version.minor": lambda version: version.split(".")[1],
    "paddle.version.rc": lambda version: "0",
    "paddle.version.patch": lambda version: version.split(".")[2],
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}
_BUILTINS: dict[str, Callable[..., Any]] = {
    f"builtins.{f.__name__}": f for f in (int, float, str, tuple, list, map)
}
_METHODS = {"split", "startswith", "replace", "strip", "join", "partition"}
_PARSERS = re.compile(r".*\.(\w*Version|parse|parse_version)")
_IN_FIELDS = tuple(f"{field}." for field in _FIELDS)
_DEEPEST = 8


def reads_version(name: str) -> bool:
    return name in _FIELDS or name.startswith(_IN_FIELDS)


def parts_of(project: Project, module: Module, node: ast.AST) -> Iterator[tuple[Module, ast.AST]]:
    """The nodes of an expression, and of what its variables and the functions that it calls give."""
    pending, seen = [(module, node, 0)], {node}
    for module, whole, depth in pending:
        for part in walk(whole):
            yield module, part
            if isinstance(part, ast.Name | ast.Attribute) and depth < _DEEPEST // 2:
                for home, value in _sources(project, module, part):
                    pending += [(home, value, depth + 1)] * (value not in seen)
                    seen.add(value)


def _sources(project: Project, module: Module, node: ast.expr) -> Iterator[tuple[Module, ast.expr]]:
    for symbol in project.names.candidates(module, node):
        if isinstance(symbol, Definition):
            home, binding = symbol.module, symbol.binding
            if isinstance(binding, ast.FunctionDef):
                yield from ((home, s.value) for s in home.nodes_in(binding, ast.Return) if s.value)
            elif isinstance(statement := home.source.statement(binding), ast.Assign):
                yield home, statement.value


def outcome(project: Project, module: Module, test: ast.expr, version: str) -> bool | None:
    """None where the source does not show it."""
    try:
        return bool(_Evaluation(project, version).value(module, test, 0))
    except (LookupError, TypeError, ValueError, AttributeError):
        return None


class _Evaluation:
    """Raises LookupError at anything but literals, the version, and the usual ways to take it apart."""

    def __init__(self, project: Project, version: str) -> None:
        self._project = project
        self._version = version

    def value(self, module: Module, node: ast.expr, depth: int) -> Any:
        def of(part: ast.expr | None) -> Any:
            return None if part is None else self.value(module, part, depth)

        name = self._project.names.external(module, node) or ""
        match node:
            case _ if name in _FIELDS:
                return _FIELDS[name](self._version)
            case _ if name in _BUILTINS:
                return _BUILTINS[name]
            case ast.Constant():
                return node.value
            case ast.Tuple() | ast.List():
                return (tuple if isinstance(node, ast.Tuple) else list)(map(of, node.elts))
            case ast.Subscript():
                return of(node.value)[of(node.slice)]
            case ast.Slice():
                return slice(of(node.lower), of(node.upper), of(node.step))
            case ast.UnaryOp(op=ast.Not()):
                return not of(node.operand)
            case ast.BoolOp():
                return (any if isinstance(node.op, ast.Or) else all)(map(of, node.values))
            case ast.Compare():
                values = [*map(of, [node.left, *node.comparators])]
                return all(_OPERATORS[type(op)](*values[i : i + 2]) for i, op in enumerate(node.ops))
            case ast.ListComp() | ast.GeneratorExp():
                match node.elt, node.generators:
                    case ast.Call(func=convert, args=[ast.Name()]), [ast.comprehension(iter=items, ifs=[])]:
                        return [*map(of(convert), of(items))]
            case ast.Call(func=ast.Attribute(value=text, attr=method), keywords=[]) if method in _METHODS:
                return getattr(str, method)(of(text), *map(of, node.args))
            case ast.Call(keywords=[]):
                callee = self._project.names.external(module, node.func) or ""
                if _PARSERS.fullmatch(callee) and len(node.args) == 1:
                    return [*map(int, re.findall(r"\d+", of(node.args[0])))]
                return _BUILTINS[callee](*map(of, node.args)) if node.args else of(node.func)
            case ast.Name() | ast.Attribute() if depth < _DEEPEST:
                return self._variable(module, node, depth + 1)
        raise LookupError(node)

    def _variable(self, module: Module, node: ast.expr, depth: int) -> Any:
        ((home, source),) = _sources(self._project, module, node)
        value, statement = self.value(home, source, depth), home.source.parents[source]
        if isinstance(statement, ast.Assign) and isinstance(unpacked := statement.targets[0], ast.Tuple):
            return [*value][
                [getattr(item, "id", None) for item in unpacked.elts].index(getattr(node, "id", ""))
            ]
        return value
