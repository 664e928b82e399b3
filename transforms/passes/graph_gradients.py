"""`stop_gradient` of a variable that operators have already read, or that `assign` writes to.

In 1.x the flag counted only once the gradients were asked for. 2.x hands it on as the graph is built.
"""

import ast
import re
from functools import partial

from ..analysis.dygraph.lineage import origins
from ..analysis.dygraph.objects import per_family
from ..analysis.modules import Module
from ..analysis.project import Project
from ..analysis.values import tensors
from ..engine.rewrite import Rewrite
from ..signatures import FLUID
from ..syntax.binder import literal
from ..syntax.code import is_effect_free

_SET = "fluid_compat.set_graph_stop_gradient(x, stop)"
_ASSIGN = f"{FLUID}.layers.assign"
_LOST = "2.x can stop the gradient here. After this call, set `stop_gradient = False` on its `output`."
_DERIVES = {"minimize", "backward", "append_backward", "gradients"}
# What 1.x gave the flag to, and what is kept from run to run
_NEEDS_NO_CLEARING = re.compile(
    r".*\.(fill_constant\w*|zeros\w*|ones|full\w*|eye|range|diag|one_hot|data|topk|arg\w+"
    r"|create_(parameter|global_var))"
)


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    for node in module.calls_by_name.get("assign", ()):
        call = project.bind(module, node, _ASSIGN)
        if call and (output := call.written("output")) and _loses_gradient(project, module, output):
            _clear_after(rewrite, node, output)
    stores = _stores(project, module)
    if stores and _clears_late(project, module):
        # The helper must also know of the flags that are set on purpose, to leave them.
        for statement, target in stores:
            if literal(statement.value) is not False or not _is_before_any_use(project, module, target):
                rewrite.editor.replace_statement(statement, partial(_call, rewrite, statement, target))


def _loses_gradient(project: Project, module: Module, output: ast.expr) -> bool:
    """Whether 1.x passed one through the output, which 2.x flags if it was made from inputs alone."""
    if project.modes.may_be_eager(module, output) or project.modes.is_written_for_2(module):
        return False
    kinds = tensors(project.value(module, output))
    if _DERIVES.isdisjoint(project.words_near(module).called) or all(
        t.dtype and not t.is_float for t in kinds
    ):
        return False
    places = origins(project, module, output)
    passed = {place.node for place in places if not place.depth}
    flags = {
        literal(statement.value)
        for home in {place.module for place in places}
        for statement, target in _stores(project, home)
        if not passed.isdisjoint(place.node for place in origins(project, home, target.value))
    }
    if flags:
        return flags == {False}
    calls = (project.bind(home, node) for home, node, depth in places if not depth)
    makers = [call for call in calls if call]
    is_computed = bool(makers) or any(isinstance(node, ast.BinOp) for node in passed)
    return is_computed and not any(
        _NEEDS_NO_CLEARING.fullmatch(call.api) or "persistable" in call.arguments for call in makers
    )


def _clear_after(rewrite: Rewrite, call: ast.Call, output: ast.expr) -> None:
    statement = rewrite.source.parents[call]
    if isinstance(statement, ast.Expr | ast.Assign) and is_effect_free(output):
        line = f"{rewrite.source.segment(output)}.stop_gradient = False"
        rewrite.editor.insert_after(statement, lambda: [line])
    else:
        rewrite.todo(call, _LOST)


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
