"""Finds every call of a sublayer, so that its `act=` can be written there."""

import ast
import re

from ..project import Call
from .objects import DYGRAPH, layer_around

_PARTS = {"weight", "bias", "parameters", "_mean", "_variance"}
# These reach a sublayer, or what it returns, without naming it.
_UNNAMED_ACCESS = re.compile(
    r"_sub_layers|sublayers\((?!include_sublayers=False|False)|children\(|register_forward_post_hook|getattr\(self"
)


def activated_calls(call: Call) -> list[ast.Call]:
    """For `self.name = Layer(...)`: its calls, if nothing can use the layer in another way."""
    project, module, source = call.project, call.module, call.module.source
    owner = layer_around(project, module, call.node)
    match source.parents[call.node]:
        case ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self")) as target]):
            pass
        case _:
            return []
    if owner is None:
        return []
    is_plain_layer = project.call_graph.outside_bases(owner) == {f"{DYGRAPH}.Layer"}
    if not is_plain_layer or len(project.call_graph.relatives(owner)) > 1 or project.modes.is_library(module):
        return []
    calls = []
    for other in project.modes.companions(module):
        if _UNNAMED_ACCESS.search(other.source.text):
            return []
        for mention in other.source.nodes(ast.Attribute) if target.attr in other.source.text else []:
            if mention.attr != target.attr or mention is target:
                continue
            parent, is_own = other.source.parents[mention], ast.unparse(mention.value) == "self"
            if is_own and project.call_graph.class_around(other, mention) != owner:
                continue
            if is_own and isinstance(parent, ast.Call) and parent.func is mention:
                calls.append(parent)
            elif getattr(parent, "attr", None) not in _PARTS:
                return []
    return calls
