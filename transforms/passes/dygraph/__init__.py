"""Statement patterns of dygraph programs that no single rule can take."""

from ...engine.rewrite import Rewrite
from . import gradients, layers, numbers, optimizers, tensors


def run(rewrite: Rewrite) -> None:
    if not rewrite.project.apis_near(rewrite.module):
        return
    optimizers.run(rewrite)
    layers.run(rewrite)
    if _is_1x_dygraph(rewrite):
        gradients.run(rewrite)


def run_after_calls(rewrite: Rewrite) -> None:
    """What wraps an expression, which a rule or the operators may have replaced."""
    if rewrite.project.apis_near(rewrite.module) and _is_1x_dygraph(rewrite):
        tensors.run(rewrite)
        numbers.run(rewrite)


def _is_1x_dygraph(rewrite: Rewrite) -> bool:
    modes = rewrite.project.modes
    return not modes.is_written_for_2(rewrite.module) and modes.runs_with_dygraph(rewrite.module)
