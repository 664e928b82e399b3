"""Until NumPy 1.24, rows of different lengths made an array of objects. Now they raise."""

import ast

from ...analysis.dygraph.objects import assigned_values
from ...analysis.modules import Module
from ...engine.rewrite import Rewrite
from ...syntax.source import last_word

_MAKE_ROWS = {"encode", "split", "tokenize", "convert_tokens_to_ids"}
# What only a rectangular array is given to
_NEED_A_RECTANGLE = {"astype", "reshape", "transpose", "to_variable", "to_tensor"}


def keep_ragged_arrays(rewrite: Rewrite, call: ast.Call) -> None:
    module, parent = rewrite.module, rewrite.source.parents[call]
    user = parent.func if isinstance(parent, ast.Call) else parent
    if len(call.args) != 1 or call.keywords or last_word(user) in _NEED_A_RECTANGLE:
        return
    if any(_may_vary(module, row) for row in _rows(module, call.args[0])):
        rewrite.rename(call.func, "fluid_compat.ragged_array")


def _values(module: Module, node: ast.expr) -> list[ast.expr]:
    return [v for v in assigned_values(module, node) if v] if isinstance(node, ast.Name) else [node]


def _rows(module: Module, rows: ast.expr) -> list[ast.expr]:
    """What a list that is built in a loop gets each time round."""
    found = [value.elt for value in _values(module, rows) if isinstance(value, ast.ListComp)]
    for call in module.calls_by_name.get("append", ()):
        if isinstance(call.func, ast.Attribute) and len(call.args) == 1:
            is_near = isinstance(rows, ast.Attribute) or module.function_of(call) is module.function_of(rows)
            if is_near and ast.dump(call.func.value) == ast.dump(rows):
                found += call.args
    return found


def _may_vary(module: Module, row: ast.expr, depth: int = 4) -> bool:
    """Whether its length follows the data, or it is a record of a sequence and something else."""
    for value in _values(module, row):
        match value:
            case ast.ListComp(
                generators=[ast.comprehension(iter=ast.Call(func=ast.Name(id="range")), ifs=[])]
            ):
                continue
            case ast.ListComp():
                return True
            case ast.Call(func=ast.Attribute(attr=name)) if name in _MAKE_ROWS:
                return True
            case (
                ast.Call(func=ast.Name(id="list" | "map") | ast.Attribute(attr="array"), args=[*_, items])
                | ast.Subscript(value=items, slice=ast.Slice())
            ) if depth and _may_vary(module, items, depth - 1):
                return True
            case ast.Tuple(elts=fields) | ast.List(elts=fields) if fields[1:]:
                if any(_is_sequence(module, field) for field in fields):
                    return True
    return False


def _is_sequence(module: Module, node: ast.expr) -> bool:
    return any(
        isinstance(value, ast.List | ast.ListComp)
        or getattr(getattr(value, "func", None), "attr", "") in {*_MAKE_ROWS, "array", "astype", "reshape"}
        for value in _values(module, node)
    )
