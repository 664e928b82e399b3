"""Uses that take a value only as a number, whatever its shape."""

import ast

from .axes import Axes

_TAKES_NUMBER = {f"builtins.{name}" for name in ("float", "int", "bool", "print", "str")} | {"numpy.mean"}


def is_used_as_number(axes: Axes, node: ast.AST, depth: int = 0) -> bool:
    """Whether each use only shows or converts the number. With `depth` 1 the node is a list of them."""
    parent = axes.parents[node]
    match parent:
        case ast.Expr() | ast.FormattedValue() | ast.Compare():
            return True
        case ast.Subscript() if depth:
            return is_used_as_number(axes, parent)
        case ast.Assign(targets=[ast.Name() as target]):
            return _holds_for_uses(axes, target, depth)
        case ast.Assign(targets=[ast.Tuple(elts=targets) | ast.List(elts=targets)]) if depth:
            return all(_holds_for_uses(axes, target, 0) for target in targets)
        case ast.Attribute():
            return parent.attr in ("item", "backward", "mean", "sum")
        case ast.ListComp():
            return axes.callee(axes.parents[parent]) in _TAKES_NUMBER
        case ast.Tuple():
            return _is_formatting(axes.parents[parent])
        case ast.Call(func=ast.Attribute(attr="format")):
            return True
    return _is_formatting(parent) or axes.callee(parent) in _TAKES_NUMBER


def _holds_for_uses(axes: Axes, target: ast.expr, depth: int) -> bool:
    uses = axes.module.scopes.uses.get(target, [])
    return isinstance(target, ast.Name) and all(
        not isinstance(axes.parents[use], ast.Assign) and is_used_as_number(axes, use, depth) for use in uses
    )


def _is_formatting(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod) and isinstance(node.left, ast.Constant)
    )
