"""Code for 2.0 to 2.4 took data-parallel programs from `paddle.static`, where 2.6 no longer has them."""

from ..engine.rewrite import Rewrite


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    calls = [call for name in ("CompiledProgram", "Executor") for call in module.calls_by_name.get(name, ())]
    if not calls or "with_data_parallel" not in project.words_near(module).called:
        return
    for call in calls:
        api = project.names.external(module, call.func) or ""
        if api.startswith("paddle.static.") and call.func not in rewrite.claimed:
            rewrite.claim(call.func)
            rewrite.rename(call.func, api.replace("paddle.static.", "fluid_compat."))
