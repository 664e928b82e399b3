"""Compiles the user's modules with a mark before each statement, and with loops that can be cut.

Sets of strings get one order. Lines keep their numbers, and the files are not touched.
"""

from __future__ import annotations

import ast
import builtins
import os
from functools import partial
from importlib.machinery import SourceFileLoader
from types import BuiltinMethodType, CodeType, SimpleNamespace
from typing import Any, Iterator

from .clock import Clock
from .frames import helper_files, is_helper_module, is_users
from .loops import Loops
from .notebook import put_futures_first
from .printing import Printing
from .runtime import intercept
from .session import Session

_HOOKS = "__paddle_migrate__"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPILERS = {"jit", "njit", "vectorize", "guvectorize"}
_NOW = {"now", "utcnow", "today"}
# These go through their arguments in order.
_ITERATING = {"list", "tuple", "enumerate", "zip", "iter", "map", "filter", "sorted", "min", "max"}
_ITERATING_METHODS = {"join", "fromkeys", "extend"}
_ACTIONS = (ast.Call, ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr)


def _in_order(aligned: set[str], items: Any, taker: Any = list) -> Any:
    """Each Python orders a set of strings in its own way. This order is not the sorted one either."""
    if type(items) not in (set, frozenset):
        return items
    # A `filter` or an `extend` of the script's own may need the set itself.
    is_builtin = isinstance(taker, BuiltinMethodType) or getattr(taker, "__module__", None) == "builtins"
    if not (is_builtin and any(isinstance(item, (str, bytes, tuple)) for item in items)):
        return items
    aligned.add("sets")
    ordered = sorted(items, key=repr)
    return ordered[1:] + ordered[:1]


def _within(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _SCOPES):
            yield child
            yield from _within(child)


def _may_be_cut(loop: ast.AST) -> bool:
    """A loop that yields is cut by cutting the loop that reads from it."""
    kinds = {type(node) for node in _within(loop)}
    return ast.Call in kinds and not kinds & {ast.Yield, ast.YieldFrom}


def _end_of_data(node: ast.AST) -> ast.expr | None:
    """The exception by which a `try` statement learns that a graph's reader has run dry."""
    handlers = node.handlers if isinstance(node, ast.Try) else []
    kinds = [kind for handler in handlers for kind in getattr(handler.type, "elts", [handler.type])]
    return next((k for k in kinds if getattr(k, "attr", getattr(k, "id", "")) == "EOFException"), None)


def _reading_loop(attempt: ast.Try) -> ast.While | ast.For | None:
    """The loop inside a `try` that goes on until the reader raises."""
    for node in _within(ast.Module(attempt.body, [])):
        if isinstance(node, ast.While):
            return node
        if isinstance(node, ast.For) and any(getattr(part, "attr", "") == "run" for part in _within(node)):
            return node
    return None


def _must_come_first(statement: ast.stmt) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_text or (isinstance(statement, ast.ImportFrom) and statement.module == "__future__")


def _hook(name: str, *args: Any) -> ast.Call:
    function = ast.Attribute(ast.Name(_HOOKS, ast.Load()), name, ast.Load())
    return ast.Call(function, [arg if isinstance(arg, ast.expr) else ast.Constant(arg) for arg in args], [])


def _at(node: Any, model: ast.AST) -> Any:
    """Later lines of a long statement would otherwise be taken for the place of the added code."""
    node.lineno = node.end_lineno = model.lineno  # type: ignore[attr-defined]
    node.col_offset = node.end_col_offset = 0
    return node


def _ordered(items: ast.expr, *taker: ast.expr) -> Any:
    return items if isinstance(items, ast.Starred) else _at(_hook("in_order", items, *taker), items)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, filename: str) -> None:
        self._filename = filename
        self._ended_by_reader: set[ast.AST] = set()

    def _site(self, node: Any) -> tuple[str, int]:
        return self._filename, node.lineno

    def visit(self, node: ast.AST) -> Any:
        visited = super().visit(node)
        if not isinstance(node, ast.stmt) or _must_come_first(node) or getattr(node, "is_added", False):
            return visited
        mark = _at(ast.Expr(_hook("ran", self._site(node))), node)
        return [mark, *visited] if isinstance(visited, list) else [mark, visited]

    def _end_by_raising(self, loop: Any, body: list[ast.stmt], exception: ast.expr) -> None:
        """A plain `break` would pass over the handler, which resets the reader."""
        statement = ast.If(_hook("is_out_of_data", self._site(loop)), [ast.Raise(exception, None)], [])
        for added in (statement, *statement.body):
            added.is_added = True  # type: ignore[attr-defined]
        body.insert(0, _at(statement, loop))
        self._ended_by_reader.add(loop)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        """Numba and its like would compile the added calls too."""
        parts = (part for decorator in node.decorator_list for part in ast.walk(decorator))
        is_compiled = any(getattr(part, "attr", getattr(part, "id", "")) in _COMPILERS for part in parts)
        return node if is_compiled else self.generic_visit(node)

    def visit_Try(self, node: ast.Try) -> Any:
        if (exception := _end_of_data(node)) and (loop := _reading_loop(node)):
            self._end_by_raising(loop, loop.body, exception)
        return self.generic_visit(node)

    def _prepare(self, loop: ast.For | ast.While) -> bool:
        for statement in loop.body:
            if isinstance(statement, ast.Try) and not _reading_loop(statement):
                if exception := _end_of_data(statement):
                    self._end_by_raising(loop, statement.body, exception)
        may_be_cut = _may_be_cut(loop)
        self.generic_visit(loop)
        return may_be_cut

    def visit_For(self, node: ast.For) -> Any:
        may_be_cut = self._prepare(node)
        node.iter = _ordered(node.iter)
        if may_be_cut:
            node.iter = _at(_hook("over", node.iter, self._site(node), node in self._ended_by_reader), node)
        return node

    def visit_While(self, node: ast.While) -> Any:
        if not self._prepare(node):
            return node
        node.test = ast.BoolOp(ast.And(), [_hook("goes_on", self._site(node)), node.test])
        return [_at(ast.Expr(_hook("begin", self._site(node), node in self._ended_by_reader)), node), node]

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        self.generic_visit(node)
        first = node.generators[0]
        if not first.is_async and any(isinstance(part, ast.Call) for part in ast.walk(node.elt)):
            first.iter = _at(_hook("over", first.iter, self._site(node), False), node)
        return node

    visit_GeneratorExp = visit_ListComp

    def visit_Assign(self, node: ast.Assign) -> Any:
        self.generic_visit(node)
        if getattr(node.targets[0], "attr", "") in ("stdout", "stderr"):
            node.value = _at(_hook("watched", node.value), node)
        return node

    def visit_Starred(self, node: ast.Starred) -> Any:
        self.generic_visit(node)
        node.value = _ordered(node.value) if isinstance(node.ctx, ast.Load) else node.value
        return node

    def visit_comprehension(self, node: ast.comprehension) -> Any:
        self.generic_visit(node)
        node.iter = _ordered(node.iter)
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        if getattr(node.func, "id", "") in _ITERATING:
            # `max(a, b)` compares its arguments.
            if len(node.args) == 1 or getattr(node.func, "id", "") not in ("min", "max"):
                node.args = [_ordered(arg, node.func) for arg in node.args]
        elif getattr(node.func, "attr", "") in _ITERATING_METHODS and node.args:
            # The method is looked up twice, which must do nothing else.
            if not any(isinstance(part, _ACTIONS) for part in ast.walk(node.func)):
                node.args[0] = _ordered(node.args[0], node.func)
        # `datetime` is a C type, whose methods cannot be replaced.
        return _at(_hook("moment", node), node) if getattr(node.func, "attr", "") in _NOW else node


def compiled(source: bytes, filename: str) -> CodeType:
    tree = ast.parse(source, filename)
    if filename.endswith(".ipynb"):
        put_futures_first(tree)
    tree = ast.fix_missing_locations(_Rewriter(os.path.abspath(filename)).visit(tree))
    code: CodeType = compile(tree, filename, "exec", dont_inherit=True)
    return code


def install(session: Session, loops: Loops, printing: Printing) -> None:
    hooks = {name: getattr(loops, name) for name in ("over", "begin", "goes_on", "is_out_of_data")}
    hooks.update(in_order=partial(_in_order, session.recording.aligned), watched=printing.watched)
    ran, moment = session.recording.statements.add, Clock(session.job).moment
    setattr(builtins, _HOOKS, SimpleNamespace(ran=ran, moment=moment, **hooks))

    def get_code(original: Any, loader: Any, name: str) -> Any:
        path = loader.get_filename(name)
        if is_users(path):
            source = loader.get_data(path)
            if not is_helper_module(source):
                return compiled(source, path)
            helper_files.add(os.path.abspath(path))
        return original(loader, name)

    intercept(SourceFileLoader, "get_code", get_code)
