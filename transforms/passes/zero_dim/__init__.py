"""Gives back the shape [1] of 2.0 to 2.4, at the places where code can tell it from shape []."""

import ast

from ...analysis.escapes import escaping
from ...engine.rewrite import Rewrite
from ..static_mode.library_mode import libraries_of
from .axes import Axes
from .fetches import keep_in_fetch, keep_in_model_step
from .indexing import keep_for_subscript
from .operands import keep_for_call, keep_for_member

# These methods of paddle.Model give each loss as an array.
_STEPS_OF_MODEL = ("train_batch", "eval_batch")
_MAY_BE_RESULTS = ast.Name | ast.Call | ast.BinOp | ast.UnaryOp | ast.Attribute | ast.Subscript


def run(rewrite: Rewrite) -> None:
    project, module, source = rewrite.project, rewrite.module, rewrite.source
    if not project.ran_on_2_4(module):
        return
    axes = Axes(rewrite)
    for result, kinds in axes.inference.results(module).items():
        axes.keep_on_leaving(result, kinds)
    for member in source.nodes(ast.Attribute):
        keep_for_member(axes, member)
    for subscript in source.nodes(ast.Subscript):
        keep_for_subscript(axes, subscript)
    for call in source.nodes(ast.Call):
        keep_for_call(axes, call)
    for value in escaping(project, axes.inference, module):
        for part, kinds in axes.inference.leaving(module, value):
            if isinstance(part, _MAY_BE_RESULTS):
                axes.keep_on_leaving(part, kinds)
    loops: list[ast.For | ast.comprehension] = [*source.nodes(ast.For), *source.nodes(ast.comprehension)]
    for loop in loops:
        axes.keep_if_single(loop.iter)
    for call in libraries_of(rewrite).executor_runs(module):
        keep_in_fetch(axes, call)
    for step in _STEPS_OF_MODEL:
        for call in module.calls_by_name.get(step, ()):
            keep_in_model_step(axes, call, step)
