"""Values out of sight that 2.x code makes from a tensor, or uses as only a tensor can be used."""

import ast
import re

from ..signatures import NEW
from ..syntax.binder import literal
from ..syntax.memo import memoized
from .demands import Demand, Demands
from .dygraph.lineage import Place
from .modules import Module
from .project import Project
from .public_results import assigned_value, functions_with_tensors
from .taint import comes_from
from .values import Tensor
from .zero_dim.operations import makes_tensors

_MEMBERS = set("unsqueeze cast detach clone expand tile unbind numpy backward stop_gradient".split())
_REGISTER = ("register_buffer", "add_parameter")
_TAKES_OTHER = re.compile(r"concat|stack|assign|is_tensor|multi_dot|broadcast_\w+|scale")


class TensorUses(Demands):
    def __init__(self, project: Project) -> None:
        super().__init__(project.names)
        self._project = project
        self._comes_from_tensor = comes_from(project, self._is_source, is_local=True)

    def may_be_tensor(self, module: Module, node: ast.expr) -> bool:
        """Beyond its own function, a tensor has gone into nearly everything: tables, settings and batches."""
        return self.shows_tensor(module, node) or self._comes_from_tensor(module, node)

    def _is_source(self, place: Place) -> bool:
        """A result of Paddle's, or the first input of a layer."""
        module, node, _ = place
        if isinstance(node, ast.arg):
            function = module.source.parents[module.source.parents[node]]
            return (
                isinstance(function, ast.FunctionDef)
                and function.name == "forward"
                and function.args.args[1:2] == [node]
            )
        return makes_tensors(self._names.callee(module, node) or "")

    def is_sliced_like_tensor(self, module: Module, node: ast.expr) -> bool:
        """Whether its function slices it by axes, and is one that deals in tensors rather than arrays."""
        function, text = module.function_of(node), module.source.segment(node)
        if function not in self._project.once(functions_with_tensors, module):
            if not module.paddle_imports or function in self._with_arrays(module):
                return False
        by_axes = (s for s in module.nodes_in(function, ast.Subscript) if isinstance(s.slice, ast.Tuple))
        return any(module.source.segment(subscript.value) == text for subscript in by_axes)

    @memoized
    def _with_arrays(self, module: Module) -> set[ast.AST | None]:
        """The functions that name NumPy or OpenCV."""
        aliases = (alias for alias in module.source.nodes(ast.alias) if alias.name in ("numpy", "cv2"))
        return {module.function_of(use) for alias in aliases for use in module.scopes.uses.get(alias, ())}

    def shows_tensor(self, module: Module, node: ast.expr) -> bool:
        """By what is done with it here or, if it is a variable, by how it is made or used anywhere."""
        if isinstance(node, ast.Attribute) and node.attr in self._registered(module):
            return True
        scopes = module.scopes
        bindings = scopes.reaching.get(node, ()) if isinstance(node, ast.Name) else ()
        uses = {node, *(use for binding in bindings for use in scopes.uses.get(binding, ()))}
        made = assigned_value(module, node)
        if isinstance(made, ast.Call) and getattr(made.func, "attr", None) in _MEMBERS - {"numpy", "tile"}:
            return True
        return any(isinstance(self.of(module, use), Tensor) for use in uses)

    @memoized
    def _registered(self, module: Module) -> set[object]:
        """The fields that its layers get by name."""
        calls = (call for word in _REGISTER for call in module.calls_by_name.get(word, ()))
        return {
            literal(call.args[0]) for call in calls if call.args and isinstance(call.args[0], ast.Constant)
        }

    def _of_member(self, name: str) -> Demand:
        return Tensor() if name in _MEMBERS else None

    def _of_argument(self, module: Module, call: ast.Call, slot: int | str, room: int) -> Demand:
        name = self._names.external(module, call.func) or ""
        if (signature := NEW.signature(name)) is None or _TAKES_OTHER.fullmatch(name.rpartition(".")[2]):
            return super()._of_argument(module, call, slot, room)
        parameter = slot if isinstance(slot, str) else "".join(signature.names[slot : slot + 1])
        return Tensor() if parameter in ("x", "input", "label", "index") else None
