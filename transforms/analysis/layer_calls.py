"""Finds every call of a sublayer, so that its `act=` can be written there."""

import ast
import re

from ..activations import ACTIVATIONS
from .eager import DYGRAPH, layer_around
from .project import Call

_PARTS = {"weight", "bias", "parameters", "_mean", "_variance"}
# These reach a sublayer, or what it returns, without naming it.
_UNNAMED_ACCESS = re.compile(
    r"_sub_layers|sublayers\((?!include_sublayers=False|False)|children\(|register_forward_post_hook|getattr\(self"
)


def activated_calls(call: Call) -> list[ast.Call]:
    """For `self.name = Layer(..., act="literal")`: its calls, if nothing can use the layer in another way."""
    project, module, source = call.project, call.module, call.module.source
    owner, act = layer_around(project, module, call.node), call.literal("act")
    match source.parents[call.node]:
        case ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self")) as target]):
            pass
        case _:
            return []
    if owner is None or not isinstance(act, str) or act not in ACTIVATIONS:
        return []
    is_plain_layer = project.callers.outside_bases(owner) == {f"{DYGRAPH}.Layer"}
    if not is_plain_layer or len(project.callers.relatives(owner)) > 1 or project.modes.is_library(module):
        return []
    calls = []
    for other in project.modes.companions(module):
        if _UNNAMED_ACCESS.search(other.source.text):
            return []
        for mention in other.source.nodes(ast.Attribute) if target.attr in other.source.text else []:
            if mention.attr != target.attr or mention is target:
                continue
            parent, is_own = other.source.parents[mention], ast.unparse(mention.value) == "self"
            if is_own and project.callers.class_around(other, mention) != owner:
                continue
            if is_own and isinstance(parent, ast.Call) and parent.func is mention:
                calls.append(parent)
            elif getattr(parent, "attr", None) not in _PARTS:
                return []
    return calls
