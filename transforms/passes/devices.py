"""The parts of data-parallel training that no rule for a single call can decide."""

import ast

from ..compat.helpers import is_helper_module
from ..engine.rewrite import Rewrite
from ..signatures import FLUID
from ..syntax.source import walk

_TRANSPILER = {f"{FLUID}.DistributeTranspiler", f"{FLUID}.DistributeTranspilerConfig"}


def run(rewrite: Rewrite) -> None:
    _programs_of_2(rewrite)
    _nccl_transpiler(rewrite)


def _programs_of_2(rewrite: Rewrite) -> None:
    """Code for 2.0 to 2.4 took data-parallel programs from `paddle.static`, where 2.6 no longer has them."""
    project, module = rewrite.project, rewrite.module
    calls = [call for name in ("CompiledProgram", "Executor") for call in module.calls_by_name.get(name, ())]
    if not calls or "with_data_parallel" not in project.words_near(module).called:
        return
    # A helper module ties together the migrated programs that share it.
    if any(is_helper_module(other.path, other.source.text) for other in project.modules.near(module)):
        return
    for call in calls:
        api = project.names.external(module, call.func) or ""
        if api.startswith("paddle.static.") and call.func not in rewrite.claimed:
            rewrite.claim(call.func)
            rewrite.rename(call.func, api.replace("paddle.static.", "fluid_compat."))


def _nccl_transpiler(rewrite: Rewrite) -> None:
    """In "nccl2" mode it only connected the trainers. For a parameter server, its rule leaves a TODO."""
    project, module = rewrite.project, rewrite.module
    for reference in project.names.references(module):
        if reference.api in _TRANSPILER and reference.node not in rewrite.claimed:
            around = walk(module.function_of(reference.node) or module.source.tree)
            words = {node.arg for node in around if isinstance(node, ast.keyword)}
            words |= {str(node.value) for node in around if isinstance(node, ast.Constant)}
            if "nccl2" in words and "pservers" not in words:
                rewrite.claim(reference.node)
                rewrite.rename(reference.node, reference.api.replace(FLUID, "fluid_compat"))
