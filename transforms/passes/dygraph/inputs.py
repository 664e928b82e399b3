"""Inputs of a graph that are declared while dygraph is on, which 1.x allowed and 2.x refuses."""

import ast

from ...analysis.dygraph.lineage import callers, functions_reaching
from ...engine.rewrite import Rewrite
from ...signatures import FLUID

_HELPERS = {f"{FLUID}.data": "declare_input", f"{FLUID}.layers.data": "declare_batch_input"}


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    for reference in project.names.references(module) if project.modes.runs_with_dygraph(module) else ():
        if reference.api in _HELPERS and reference.node not in rewrite.claimed:
            call = project.bind(module, rewrite.source.parents[reference.node], reference.api)
            if call and _may_run_eagerly(rewrite, call.node):
                rewrite.claim(reference.node)
                rewrite.rename(reference.node, f"fluid_compat.{_HELPERS[reference.api]}")


def _is_in_a_program(rewrite: Rewrite, node: ast.Call) -> bool:
    project, module = rewrite.project, rewrite.module
    blocks = (outer for outer in rewrite.source.ancestors(node) if isinstance(outer, ast.With))
    return any(
        project.bind(module, item.context_expr, f"{FLUID}.program_guard")
        for block in blocks
        for item in block.items
    )


def _may_run_eagerly(rewrite: Rewrite, node: ast.Call) -> bool:
    project, module = rewrite.project, rewrite.module
    if _is_in_a_program(rewrite, node) and not project.modes.is_in_eager_block(module, node):
        return False
    if any(api.endswith((".enable_dygraph", ".enable_imperative")) for api in project.apis_near(module)):
        return True
    functions = functions_reaching(project, [(module, node)])
    places = [
        (module, node),
        *(call for function in functions for call in callers(project, module, function)),
    ]
    return any(project.modes.is_only_eager(*place) for place in places)
