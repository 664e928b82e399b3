"""Arrays and tensors of shape [1] that are used as numbers, which NumPy 2.4 and so Paddle 3.3 refuse."""

import ast
import re

from ...analysis.call_graph import passed_for
from ...analysis.dygraph.objects import as_method_call, method_calls
from ...analysis.modules import Module
from ...analysis.project import Project
from ...analysis.values import is_tensor, tensors
from ...engine.rewrite import Rewrite
from ...syntax.code import Code
from ...syntax.source import walk

_FIELD = re.compile(r"%[-+ #0]*\d*(?:\.\d+)?([a-zA-Z%])")
_KEEPS_SHAPE = {
    f"numpy.{name}" for name in ("exp", "log", "sqrt", "abs", "array", "asarray", "minimum", "maximum")
}


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    for call in rewrite.source.nodes(ast.Call):
        callee = (len(call.args) == 1 and project.names.external(module, call.func)) or ""
        if callee in ("builtins.float", "builtins.int") or callee.startswith("math."):
            _as_number(rewrite, call.args[0])
    for node in rewrite.source.nodes(ast.BinOp):
        if isinstance(node.op, ast.Mod) and isinstance(text := getattr(node.left, "value", None), str):
            kinds = [kind for kind in _FIELD.findall(text) if kind != "%"]
            values = node.right.elts if isinstance(node.right, ast.Tuple) else [node.right]
            for kind, value in zip(kinds, values, strict=True) if len(kinds) == len(values) else ():
                if kind in "diefgEFG":
                    _as_number(rewrite, value)


def rates(rewrite: Rewrite) -> None:
    """current_step_lr() gives a float32, which stays one under NumPy 2, and set_lr takes only a float."""
    for call in method_calls([rewrite.module], "set_lr"):
        if "current_step_lr" in rewrite.project.words_near(rewrite.module).called:
            for rate in (node for node in call.node.args if not isinstance(node, ast.Constant | ast.Starred)):
                rewrite.wrap(rate, "fluid_compat.number(x)")


def _as_number(rewrite: Rewrite, node: ast.expr) -> None:
    project, module = rewrite.project, rewrite.module
    if not project.modes.may_be_eager(module, node) or isinstance(node, ast.Starred):
        return
    if fetch := as_method_call(module, node, "numpy"):
        end = rewrite.source.end(fetch.method)
        rewrite.editor.replace_text(end - len("numpy"), end, "item")
    elif is_tensor(project.value(module, node)):
        rewrite.editor.wrap(node, lambda code: Code(f"{code.as_atom}.item()"))
    elif tensors(project.value(module, node)) or _may_be_fetched(project, module, node, set()):
        rewrite.wrap(node, "fluid_compat.number(x)")


def _may_be_fetched(project: Project, module: Module, node: ast.AST | None, seen: set[ast.AST]) -> bool:
    """Whether it can be an array: what a tensor's numpy() gave, or arithmetic on that."""
    if node is None or node in seen:
        return False
    seen.add(node)
    origins: list[tuple[Module, ast.AST | None]] = []
    match node:
        case ast.Call(func=ast.Attribute(attr="numpy")):
            return True
        case ast.Call() if project.names.external(module, node.func) in _KEEPS_SHAPE:
            if any(isinstance(value, ast.List) for value in node.args):
                return True
            origins = [(module, value) for value in node.args]
        case ast.Call(func=ast.Name(id="min" | "max" | "abs")):
            origins = [(module, value) for value in node.args]
        case ast.Call():
            origins = _results(project, module, node)
        case ast.BinOp():
            origins = [(module, node.left), (module, node.right)]
        case ast.UnaryOp():
            origins = [(module, node.operand)]
        case ast.Name():
            origins = [
                found for b in module.scopes.reaching.get(node, ()) for found in _bound(project, module, b)
            ]
    return any(_may_be_fetched(project, *origin, seen) for origin in origins)


def _results(project: Project, module: Module, call: ast.Call) -> list[tuple[Module, ast.AST | None]]:
    return [
        (target.module, node.value)
        for target in project.call_graph.called_functions(module, call)
        for node in walk(target.node)
        if isinstance(node, ast.Return)
    ]


def _bound(project: Project, module: Module, binding: ast.AST) -> list[tuple[Module, ast.AST | None]]:
    parents = module.source.parents
    parent = parents[binding]
    if isinstance(binding, ast.arg):
        calls = project.call_graph.calls_of(parents[parent])
        return [(caller, passed_for(module, binding, call)) for caller, call in calls]
    if isinstance(parent, ast.Assign):
        return [(module, parent.value)]
    if isinstance(parent, ast.AugAssign):
        return [(module, parent.value), (module, parent.target)]
    if isinstance(parent, ast.Tuple) and isinstance(whole := parents[parent], ast.Assign):
        value, index = whole.value, [*map(id, parent.elts)].index(id(binding))
        wholes = _results(project, module, value) if isinstance(value, ast.Call) else [(module, value)]
        return [
            (home, t.elts[index]) for home, t in wholes if isinstance(t, ast.Tuple) and len(t.elts) > index
        ]
    return []
