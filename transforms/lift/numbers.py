"""Since 2.4, NumPy refuses an array of one entry as a number, as in `float(x)` and `"%f" % x`."""

import ast
import re

from ..analysis.modules import Module
from ..analysis.values import ARRAY, elements
from ..syntax.binder import argument_values
from ..syntax.source import last_word, walk
from .editor import BlockEditor
from .inference import FETCHED
from .operations import HELPER
from .survey import Survey

_FORMATTABLE = f"{HELPER}.formattable"
_REDUCTION = re.compile(r"(nan|arg)?(mean|sum|a?max|a?min|prod|std|var|median)|average|norm|count_nonzero")
_BY_ENTRY = re.compile(r"ceil|floor|round|sqrt|exp|log\d*|abs|power|(float|int)\d+|m..imum|(as)?array|astype")
_DRAW = re.compile(r"numpy\.random\.(rand(n|int)?|uniform|normal|choice)")


def keep_formattable(survey: Survey, editor: BlockEditor, root: ast.AST) -> None:
    """Marks what NumPy makes of fetched arrays where it is made, and other arrays where they are used."""
    module = editor.module
    for node in walk(root):
        used = (n for n in _used_as_numbers(survey, module, node) if survey.value(module, n) & ARRAY)
        found = [number for number in used if _may_have_axes(survey, module, number, set())]
        if isinstance(node, ast.Call) and _copies_a_fetch(survey, module, node):
            found += [node] * (survey.called(module, module.source.parents[node]) != _FORMATTABLE)
        for array in found:
            editor.wrap_in(array, _FORMATTABLE)


def _copies_a_fetch(survey: Survey, module: Module, call: ast.Call) -> bool:
    api = survey.called(module, call) if call.args else ""
    copies = api in ("numpy.array", "numpy.asarray")
    if not copies and not (api in ("numpy.mean", "numpy.sum", "numpy.average") and argument_values(call)[1:]):
        return False
    value = survey.value(module, call.args[0])
    return FETCHED in elements(value) or (copies and FETCHED in value)


def _used_as_numbers(survey: Survey, module: Module, node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Call() if re.fullmatch(r"builtins\.(float|int)|math\.\w+", survey.called(module, node)):
            return [value for value in node.args if not isinstance(value, ast.Starred)]
        case ast.BinOp(ast.Constant(str(text)), ast.Mod(), right):
            kinds = re.findall(r"%[-+ #\d.]*([a-zA-Z])", text.replace("%%", ""))
            values = right.elts if isinstance(right, ast.Tuple) else [right]
            return [value for value, kind in zip(values, kinds, strict=False) if kind not in "sra"]
        case ast.Assign([ast.Subscript(array, index)], value) if survey.value(module, array) >= ARRAY:
            return [value] * (not any(isinstance(part, ast.Slice | ast.Compare) for part in walk(index)))
    return []


def _may_have_axes(survey: Survey, module: Module, node: ast.expr, seen: set[ast.expr]) -> bool:
    """Whether it can be a plain array, and not one of NumPy's scalars."""
    is_list = isinstance(node, ast.List | ast.Tuple | ast.ListComp)
    if node in seen or not survey.value(module, node) & ARRAY:
        return is_list
    seen.add(node)
    parts: list[ast.expr] = []
    match node:
        case ast.BinOp():
            parts = [node.left, node.right]
        case ast.Subscript(ast.Subscript()) | ast.Subscript(slice=ast.Tuple()):
            return any(isinstance(part, ast.Slice) for part in walk(node))
        case ast.Name():
            for binder in module.binders(node):
                if not isinstance(binder, ast.Assign | ast.AugAssign):
                    return True
                parts += [binder.value, *([binder.target] if isinstance(binder, ast.AugAssign) else [])]
        case ast.Call():
            api, word = survey.called(module, node), last_word(node.func) or ""
            parts = [getattr(node.func, "value", node)] * (not api) + argument_values(node)
            if api == _FORMATTABLE or _copies_a_fetch(survey, module, node):
                return False
            if _REDUCTION.fullmatch(word) or _DRAW.fullmatch(api):
                # One more argument than usual is an axis or a size.
                usual = {"rand": 0, "randn": 0, "randint": 2, "uniform": 2, "normal": 2}.get(word, 1)
                return len(parts) - sum(k.arg not in ("axis", "size") for k in node.keywords) > usual
            parts = parts if _BY_ENTRY.fullmatch(word) else []
    return not parts or any(_may_have_axes(survey, module, part, seen) for part in parts)
