"""The arrays that an Executor or a `paddle.Model` returns."""

import ast

from ...analysis.values import elements
from ...analysis.zero_dim.kinds import RESULT, TENSORS, ZERO_DIM
from ...syntax.binder import passed_in_sight
from .axes import Axes
from .numbers import is_used_as_number


def keep_in_fetch(axes: Axes, call: ast.Call) -> None:
    fetched = passed_in_sight(call, "program feed fetch_list")
    if fetched is None or not axes.rewrite.project.versions.shows_2(axes.module):
        return
    items = elements(axes.value(fetched))
    if (items & ZERO_DIM or not items <= TENSORS) and not is_used_as_number(axes, call, depth=1):
        if _family_reduces(axes):
            axes.rewrite.wrap(call, "fluid_compat.with_one_dimension(x)")


def keep_in_model_step(axes: Axes, call: ast.Call, step: str) -> None:
    project = axes.rewrite.project
    if isinstance(axes.parents[call], ast.Expr) or project.call_graph.targets(axes.module, call.func):
        return
    if isinstance(call.func, ast.Attribute) and not project.call_graph.methods_named(axes.module, step):
        axes.rewrite.wrap(call, "fluid_compat.with_one_dimension(x)")


def _family_reduces(axes: Axes) -> bool:
    """Whether a 2.x call that can give a 0-D result is in sight at all."""
    project = axes.rewrite.project
    return any(
        RESULT in axes.inference.value_as_written(module, call)
        for module in project.modules.closure(axes.module)
        for node in project.names.paddle_names(module)
        if (call := module.source.call_of(node))
    ) or any(name.endswith("Loss") for name in project.words_near(axes.module).called)
