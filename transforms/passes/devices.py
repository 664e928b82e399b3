"""The parts of data-parallel training that no rule for a single call can decide."""

from ..analysis.training import is_data_parallel
from ..engine.rewrite import Rewrite
from ..signatures import FLUID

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
    for call in calls:
        api = project.names.external(module, call.func) or ""
        if api.startswith("paddle.static.") and call.func not in rewrite.claimed:
            rewrite.claim(call.func)
            rewrite.rename(call.func, api.replace("paddle.static.", "fluid_compat."))


def _nccl_transpiler(rewrite: Rewrite) -> None:
    """In "nccl2" mode it only connected the trainers. For a parameter server, its rule leaves a TODO."""
    project, module = rewrite.project, rewrite.module
    references = [r for r in project.names.references(module) if r.api in _TRANSPILER]
    if not references or not is_data_parallel(project, module):
        return
    words = project.words_in(module)
    if (
        "nccl2" in words.strings
        and "pservers" not in words.keywords
        and "get_trainer_program" not in words.called
    ):
        for reference in references:
            if reference.node not in rewrite.claimed:
                rewrite.claim(reference.node)
                rewrite.rename(reference.node, reference.api.replace(FLUID, "fluid_compat"))
