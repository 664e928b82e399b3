"""Statement patterns of dygraph programs that no single rule can take."""

from ...engine.rewrite import Rewrite
from . import gradients, inputs, layers, name_scopes, numbers, optimizers, python_variables, seeds, tensors


def run(rewrite: Rewrite) -> None:
    """What belongs to the migration of a reference, and so goes by that reference's name."""
    if rewrite.project.apis_near(rewrite.module):
        name_scopes.run(rewrite)
        inputs.run(rewrite)
        layers.run(rewrite)


def run_on_methods(rewrite: Rewrite) -> None:
    if not rewrite.project.apis_near(rewrite.module):
        return
    optimizers.run(rewrite)
    if rewrite.project.modes.runs_with_dygraph(rewrite.module):
        layers.run_on_methods(rewrite)
    if _is_1x_dygraph(rewrite):
        gradients.run(rewrite)
        seeds.run(rewrite)


def run_after_calls(rewrite: Rewrite) -> None:
    """What wraps an expression, which a rule or the operators may have replaced."""
    project, module = rewrite.project, rewrite.module
    if project.ran_on_2_4(module):
        tensors.keep_gradients(rewrite)
    if not project.apis_near(module):
        return
    numbers.rates(rewrite)
    if project.modes.is_written_for_2(module):
        return
    tensors.copy_results(rewrite)
    if project.modes.runs_with_dygraph(module):
        gradients.overwrite(rewrite)
        tensors.keep_gradients(rewrite)
        tensors.detach_carried_states(rewrite)
        tensors.separate_flags(rewrite)
        numbers.run(rewrite)
        python_variables.run(rewrite)


def _is_1x_dygraph(rewrite: Rewrite) -> bool:
    modes = rewrite.project.modes
    return not modes.is_written_for_2(rewrite.module) and modes.runs_with_dygraph(rewrite.module)
