"""In Python 2, `/` rounded down when both sides were integers, and `round` took halves away from zero."""

import ast

from ...analysis.dygraph.objects import assigned_values
from ...analysis.python2 import has_future
from ...analysis.values import Value, kind_of, tensors
from ...engine.rewrite import Rewrite
from ...syntax.source import last_word
from ..operators import arithmetic_in, replace_with_helper, write_floor_division
from .library_calls import calls_of

_SLICED_BY_FLOATS = {"c_", "loc", "mgrid", "ogrid", "r_", "s_"}
_GIVE_FLOATS = {"exp", "float", "float32", "float64", "log", "mean", "norm", "sqrt", "std", "time"}


def run(rewrite: Rewrite) -> None:
    module = rewrite.module
    for call in calls_of(rewrite, "builtins.round") if module.was_python2 else ():
        if len(call.args) == 1 and not call.keywords:
            rewrite.rename(call.func, "fluid_compat.round_half_away")
    if has_future(module, "division"):
        return
    whole = set() if module.was_python2 else _needed_whole(rewrite)
    for node, left, right in arithmetic_in(rewrite.source) if module.was_python2 or whole else ():
        if isinstance(node.op, ast.Div):
            if module.was_python2:
                _division(rewrite, node, left, right)
            elif (
                node in whole
                and not any(_has_float_in_it(rewrite, side) for side in (left, right))
                and not rewrite.editor.is_replaced(node)
            ):
                write_floor_division(rewrite, left, right)


def _needed_whole(rewrite: Rewrite) -> set[ast.AST]:
    """What bounds a range or a slice. Python 3 raises on a quotient there, so it was written for Python 2."""
    module = rewrite.module
    ranges = (call for name in ("range", "xrange") for call in calls_of(rewrite, f"builtins.{name}"))
    found = [bound for call in ranges for bound in call.args]
    slices = (s for s in rewrite.source.nodes(ast.Slice) if _counts_items(rewrite, s))
    found += [bound for s in slices for bound in (s.lower, s.upper) if bound]
    for node in found:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub | ast.Mult):
            found += [node.left, node.right]
        elif isinstance(node, ast.Name) and len(values := assigned_values(module, node)) == 1:
            found += [value for value in values if value and value not in found]
    return {node for node in found if isinstance(getattr(node, "op", None), ast.Div)}


def _counts_items(rewrite: Rewrite, part: ast.Slice) -> bool:
    sliced = next(a.value for a in rewrite.source.ancestors(part) if isinstance(a, ast.Subscript))
    return last_word(sliced) not in _SLICED_BY_FLOATS


def _is_always(value: Value, *kinds: type) -> bool:
    return bool(value) and all(kind_of(atom) in kinds for atom in value)


def _has_float_in_it(rewrite: Rewrite, node: ast.expr, depth: int = 3) -> bool:
    """Arithmetic with a float gives a float, whatever the other numbers are."""
    match node:
        case ast.BinOp(op=op, left=left, right=right) if not isinstance(op, ast.Mod):
            return _has_float_in_it(rewrite, left, depth) or _has_float_in_it(rewrite, right, depth)
        case ast.Name() if depth:
            values = assigned_values(rewrite.module, node)
            return all(value and _has_float_in_it(rewrite, value, depth - 1) for value in values)
        case ast.Call(func=ast.Attribute(attr="astype"), args=[dtype]):
            return "float" in ast.unparse(dtype)
        case ast.Call(func=ast.Attribute(attr="reshape" | "transpose", value=array)):
            return _has_float_in_it(rewrite, array, depth)
        case ast.Call(func=ast.Name(id="round")):
            return rewrite.module.was_python2
        case ast.Call(func=func):
            return last_word(func) in _GIVE_FLOATS
    return isinstance(node, ast.Constant) and isinstance(node.value, float)


def _division(rewrite: Rewrite, node: ast.BinOp | ast.AugAssign, left: ast.expr, right: ast.expr) -> None:
    values = [rewrite.project.value(rewrite.module, side) for side in (left, right)]
    is_float = any(_is_always(value, float) for value in values) or any(
        _has_float_in_it(rewrite, side) for side in (left, right)
    )
    if is_float or any(map(tensors, values)) or rewrite.editor.is_replaced(node):
        return
    if all(_is_always(value, int, bool) for value in values):
        write_floor_division(rewrite, left, right)
    else:
        helper = "classic_divide_in_place" if isinstance(node, ast.AugAssign) else "classic_divide"
        replace_with_helper(rewrite, node, left, right, helper)
