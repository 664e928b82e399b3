"""Before 1.7 a dygraph tensor was a plain Python object: it was always true, and took any attribute.

Each new parameter was also entered in one list, from which the optimizers took theirs.
"""

import ast
from collections.abc import Iterator

from ...analysis.dygraph.name_scopes import is_before_1_7
from ...analysis.dygraph.objects import layer_around
from ...analysis.values import UNKNOWN, constant, is_tensor, tensors
from ...engine.rewrite import Rewrite
from ...syntax.code import is_effect_free

_TENSOR_FIELDS = {"stop_gradient", "persistable", "name", "trainable", "optimize_attr", "regularizer"}


def run(rewrite: Rewrite) -> None:
    project, module, source = rewrite.project, rewrite.module, rewrite.source
    if not is_before_1_7(project, module):
        return
    for call in module.calls_by_name.get("create_parameter", ()):
        if project.bind(module, call) and project.modes.is_only_eager(module, call):
            rewrite.wrap(call, "fluid_compat.register_parameter(x)")
    branches: list[ast.If | ast.IfExp | ast.While | ast.Assert] = [
        *source.nodes(ast.If),
        *source.nodes(ast.IfExp),
        *source.nodes(ast.While),
        *source.nodes(ast.Assert),
    ]
    for node in (node for branch in branches for node in _tested(branch.test)):
        values = project.value(module, node)
        if is_tensor(values):
            rewrite.wrap(node, "x is not None")
        elif tensors(values) or (values - constant(None) == UNKNOWN and _is_computed_on(rewrite, node)):
            rewrite.wrap(node, "fluid_compat.is_true(x)")
    for name in module.stored_fields.keys() - _TENSOR_FIELDS:
        for field in module.stored_fields[name]:
            if is_tensor(project.value(module, field.value)):
                _own_attribute(rewrite, field)


def _is_computed_on(rewrite: Rewrite, node: ast.expr) -> bool:
    """Whether it is a variable of a layer's method that runs on tensors."""
    is_constructor = getattr(rewrite.module.function_of(node), "name", None) == "__init__"
    return (
        isinstance(node, ast.Name)
        and not is_constructor
        and bool(layer_around(rewrite.project, rewrite.module, node))
    )


def _tested(condition: ast.expr) -> Iterator[ast.expr]:
    match condition:
        case ast.BoolOp():
            for part in condition.values:
                yield from _tested(part)
        case ast.UnaryOp(op=ast.Not()):
            yield from _tested(condition.operand)
        case ast.Name() | ast.Attribute():
            yield condition


def _own_attribute(rewrite: Rewrite, field: ast.Attribute) -> None:
    statement = rewrite.source.parents[field]
    near = rewrite.project.modules.near(rewrite.module)
    is_read = any(type(node.ctx) is ast.Load for m in near for node in m.attributes.get(field.attr, ()))
    if (
        not is_read
        and isinstance(statement, ast.Assign)
        and statement.targets == [field]
        and is_effect_free(statement)
    ):
        rewrite.editor.remove(statement)
    else:
        rewrite.todo(
            field, f"a 2.6 tensor takes no attribute of your own. Keep `{field.attr}` beside the tensor."
        )
