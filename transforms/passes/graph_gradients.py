"""`stop_gradient = False` on a variable that operators have already read.

In 1.x the flag counted only once the gradients were asked for. 2.x hands it on as the graph is built.
"""

import ast
from functools import partial

from ..analysis.dygraph.objects import per_family
from ..analysis.modules import Module
from ..analysis.project import Project
from ..engine.rewrite import Rewrite
from ..syntax.binder import literal

_SET = "fluid_compat.set_graph_stop_gradient(x, stop)"


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    stores = _stores(project, module)
    if stores and _clears_late(project, module):
        # The helper must also know of the flags that are set on purpose, to leave them.
        for statement, target in stores:
            if literal(statement.value) is not False or not _is_before_any_use(project, module, target):
                rewrite.editor.replace_statement(statement, partial(_call, rewrite, statement, target))


def _call(rewrite: Rewrite, statement: ast.Assign, target: ast.Attribute) -> list[str]:
    code = rewrite.editor.code
    return [rewrite.write(target, _SET, x=code(target.value), stop=code(statement.value)).text]


def _stores(project: Project, module: Module) -> list[tuple[ast.Assign, ast.Attribute]]:
    if "stop_gradient" not in module.stored_fields or not project.apis_near(module):
        return []
    return [
        (statement, target)
        for statement in module.source.nodes(ast.Assign)
        for target in statement.targets
        if isinstance(target, ast.Attribute)
        and target.attr == "stop_gradient"
        and len(statement.targets) == 1
        if not project.modes.may_be_eager(module, target) and not project.modes.is_written_for_2(module)
    ]


@per_family
def _clears_late(project: Project, modules: list[Module]) -> bool:
    return any(
        literal(statement.value) is not True and not _is_before_any_use(project, other, target)
        for other in modules
        for statement, target in _stores(project, other)
    )


def _is_before_any_use(project: Project, module: Module, target: ast.Attribute) -> bool:
    """Whether the variable is visibly new, and nothing has had it yet but its other flags."""
    name, source = target.value, module.source
    bindings = module.scopes.reaching.get(name, ()) if isinstance(name, ast.Name) else ()
    for binding in bindings:
        made = getattr(source.parents[binding], "value", None)
        is_new = isinstance(made, ast.BinOp) or (made is not None and project.bind(module, made))
        earlier = (use for use in module.scopes.uses[binding] if source.start(use) < source.start(target))
        is_flag = (isinstance(getattr(source.parents[use], "ctx", None), ast.Store) for use in earlier)
        if not is_new or not all(is_flag) or module.function_of(binding) is not module.function_of(target):
            return False
    return bool(bindings)
