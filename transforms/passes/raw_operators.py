"""Marks the operators that a project appends itself, where 2.6 lacks them or has changed them."""

import ast
import re

from ..analysis.dygraph.objects import method_calls
from ..engine.rewrite import Rewrite
from ..signatures import NEW, OLD
from ..syntax.binder import argument_values, passed_in_sight

# Each method, with its parameters up to the operator's type
_APPENDERS = {"append_op": "type", "_prepend_op": "type", "_insert_op": "index type"}
# These chose or tuned a kernel. 2.6 passes over them.
_HINT = re.compile(r"use_|.*mkldnn|fuse_|is_test|data_format|workspace|exhaustive|force_|remote_prefetch")


def run(rewrite: Rewrite) -> None:
    if not rewrite.project.apis_near(rewrite.module):
        return
    for _, call, method in method_calls([rewrite.module], *_APPENDERS):
        given = passed_in_sight(call, _APPENDERS[method.attr])
        if not isinstance(given, ast.Constant) or (old := OLD.operator(name := str(given.value))) is None:
            continue
        if (new := NEW.operator(name)) is None:
            rewrite.todo(call, f"2.6 has no operator `{name}`. Call the public function that does its work.")
        elif lost := [word for word in sorted((old - new) & _keys(rewrite, call)) if not _HINT.match(word)]:
            rewrite.todo(call, f"the operator `{name}` ignores `{lost[0]}` in 2.6. Call its public function.")
        elif name == "chunk_eval" and rewrite.project.modes.may_be_eager(rewrite.module, call):
            if outputs := passed_in_sight(call, "type inputs outputs"):
                rewrite.wrap(outputs, "fluid_compat.chunk_eval_outputs(x)")


def _keys(rewrite: Rewrite, call: ast.Call) -> set[str]:
    """The strings in the call, in what its variables were assigned, and in the subscripts on those."""
    scopes, parents = rewrite.module.scopes, rewrite.source.parents
    places: list[ast.AST] = [call]
    for argument in argument_values(call):
        for binding in scopes.reaching.get(argument, ()) if isinstance(argument, ast.Name) else ():
            around = [parents[node] for node in (binding, *scopes.uses.get(binding, ()))]
            places += [node for node in around if isinstance(node, ast.Assign | ast.Subscript)]
    return {str(node.value) for place in places for node in ast.walk(place) if isinstance(node, ast.Constant)}
