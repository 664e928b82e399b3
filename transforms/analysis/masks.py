"""Whether an index of 2.x code is surely a mask. Such an index has always kept its axis, and given a copy."""

import ast
import re

from ..syntax.binder import argument_values, literal
from ..syntax.source import called_word, last_word
from .dygraph.lineage import DEEPEST_NESTING, Place, sources
from .modules import Module
from .project import Project
from .public_results import PublicResults
from .reach import reach_test
from .tensor_origins import TensorOrigins

_GIVES_MASK = re.compile(r"logical_\w+|is(nan|inf|finite)|\w*(equal|than)|all|any")
_KEEPS_TYPE = set("reshape unsqueeze flatten transpose tile expand squeeze split chunk unbind".split())
_KEEPS_TYPE |= {"clone", "detach", "numpy", "to_tensor"}


class Masks:
    def __init__(self, project: Project, shapes: PublicResults) -> None:
        self._project, self._tensors = project, project.once(TensorOrigins, shapes)
        self._meets_other = reach_test(self._earlier, self._is_other)

    def is_mask(self, module: Module, node: ast.expr) -> bool:
        return not self._meets_other(Place(module, node))

    def _is_other(self, place: Place) -> bool:
        module, node, depth = place
        if not 0 <= depth <= DEEPEST_NESTING:
            return True
        if isinstance(node, ast.arg) and self._tensors.is_open(module, node):
            return True
        return not (_makes_mask(module, node) or self._earlier(place))

    def _earlier(self, place: Place) -> list[Place]:
        module, node, depth = place
        if _makes_mask(module, node):
            return []
        match node:
            case ast.Call(func=ast.Attribute(attr=word, value=owner)) if word in _KEEPS_TYPE:
                is_function = self._project.names.callee(module, node)
                if word == "to_tensor" and len(node.args) + len(node.keywords) > 1:
                    return []
                return [
                    Place(module, operand, depth) for operand in (node.args[:1] if is_function else [owner])
                ]
            case ast.Name(ctx=ast.Store()) if isinstance(module.source.parents[node], ast.AugAssign):
                return []
        return sources(self._project, place)


def _makes_mask(module: Module, node: ast.AST) -> bool:
    match node:
        case ast.Compare() | ast.UnaryOp(op=ast.Invert()) | ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
            return True
        case ast.Constant(value=value):
            return isinstance(value, bool)
        case ast.Call(func=ast.Attribute()):
            types = (last_word(value) or literal(value) for value in argument_values(node))
            return bool(_GIVES_MASK.fullmatch(called_word(node))) or "bool" in types
        case ast.Name(ctx=ast.Store()):
            return isinstance(getattr(module.source.parents[node], "op", None), ast.BitAnd | ast.BitOr)
    return False
