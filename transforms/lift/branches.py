"""Unnamed layers are found again by their order, which a condition that changes between calls upsets."""

import ast
from collections.abc import Iterator

from ..analysis.call_graph import passed_for
from ..analysis.modules import Module
from ..analysis.values import Defined
from ..syntax.binder import literal
from ..syntax.source import walk
from .operations import Kind, kind_of
from .survey import Survey, loads

MESSAGE = (
    "this condition can change between calls of the model, and an unnamed layer under it is found again by "
    "its order. Name its parameters, or keep the condition the same on every call."
)


def _tests(root: ast.AST) -> list[ast.expr]:
    """The conditions and the ranges of loops."""
    nodes = (node for node in walk(root) if isinstance(node, ast.If | ast.IfExp | ast.While | ast.For))
    return [node.iter if isinstance(node, ast.For) else node.test for node in nodes]


def _decides_on_a_layer(survey: Survey, module: Module, test: ast.expr) -> bool:
    node = module.source.parents[test]
    under = [child for child in ast.iter_child_nodes(node) if child is not test]
    if isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return):
        block = module.source.block(node)
        under += block[block.index(node) + 1 :]
    return any(_has_unnamed_layer(survey, unit) for unit in survey.reached(module, under))


def _has_unnamed_layer(survey: Survey, unit: Defined) -> bool:
    for call in ast.walk(unit.node):
        if isinstance(call, ast.Call) and kind_of(survey.called(unit.module, call)) is Kind.LAYER:
            given = {keyword.arg: keyword.value for keyword in call.keywords}
            attr = given.get("param_attr") or given.get("weight_attr") or given.get("attr")
            is_bare = isinstance(attr, ast.Call) and survey.called(unit.module, attr) == "paddle.ParamAttr"
            if isinstance(attr, ast.Call) and is_bare and not attr.args:
                attr = next((keyword.value for keyword in attr.keywords if keyword.arg == "name"), None)
            if all(n is None or literal(n) is None for n in (attr, given.get("name"), given.get(None))):
                return True
    return False


def _sources(
    survey: Survey, module: Module, value: ast.AST, seen: set[ast.AST]
) -> Iterator[tuple[Module, ast.AST]]:
    """The expressions and parameters that a value is worked out from."""
    yield module, value
    widths = [n.value for n in walk(value) if isinstance(n, ast.Attribute) and n.attr == "shape"]
    for name in loads(value):
        for binding in () if name in widths else module.scopes.reaching.get(name, ()):
            if binding in seen:
                continue
            seen.add(binding)
            statement = module.source.parents[binding]
            if isinstance(binding, ast.arg):
                yield module, binding
                for caller, call in survey.call_graph.calls_of(module.source.parents[statement]):
                    if passed := passed_for(module, binding, call):
                        passed = passed.value if isinstance(passed, ast.Starred) else passed
                        yield from _sources(survey, caller, passed, seen)
            elif isinstance(statement, ast.Assign) and not survey.computes(module, statement.value):
                yield from _sources(survey, module, statement.value, seen)


def _reads_open_size(value: ast.AST, axes: tuple[int, ...]) -> bool:
    indexed = (node for node in ast.walk(value) if isinstance(node, ast.Subscript))
    return any(getattr(n.value, "attr", None) == "shape" and literal(n.slice) in axes for n in indexed)


def tests_of_open_sizes(survey: Survey, unit: Defined, axes: tuple[int, ...]) -> Iterator[ast.expr]:
    """The conditions round an unnamed layer in which the graph saw -1, and eager code sees a real size."""
    for test in _tests(unit.node):
        if any(_reads_open_size(value, axes) for _, value in _sources(survey, unit.module, test, set())):
            if _decides_on_a_layer(survey, unit.module, test):
                yield test


def varying(survey: Survey, entry: Defined) -> Iterator[tuple[Module, ast.expr]]:
    """The conditions that depend on what a caller out of sight gives `entry`."""
    assert isinstance(entry.node, ast.FunctionDef)
    given = {node for node in ast.walk(entry.node.args) if isinstance(node, ast.arg) and node.arg != "self"}
    for unit in survey.reached(entry.module, [entry.node]):
        for test in _tests(unit.node) if unit.module in survey.own_modules else ():
            sources = _sources(survey, unit.module, test, set())
            if any(value in given or _reads_open_size(value, (0, 2, 3)) for _, value in sources):
                if _decides_on_a_layer(survey, unit.module, test):
                    yield unit.module, test
