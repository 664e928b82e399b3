"""Dygraph tensors that 2.x shares where 1.x copied, and gradients that it stops or keeps at another time."""

import ast

from ...analysis.dygraph.objects import (
    DYGRAPH,
    MethodCall,
    assigned_values,
    layer_around,
    method_calls,
    method_calls_in,
    per_program,
)
from ...analysis.modules import Module
from ...analysis.project import Project
from ...analysis.values import is_tensor
from ...engine.rewrite import Rewrite
from ...signatures import FLUID
from ...syntax.code import Code

_TO_VARIABLE = f"{DYGRAPH}.to_variable"
_RESHAPES = [f"{FLUID}.layers.{name}" for name in ("reshape", "flatten", "squeeze", "unsqueeze")]
_ONLY_LOOKS = {"shape", "dtype", "numpy", "stop_gradient", "name", "detach"}


def run(rewrite: Rewrite) -> None:
    _copy_views_of_parameters(rewrite)
    _keep_gradients(rewrite)
    for node in rewrite.source.nodes(ast.Assign):
        match node:
            case ast.Assign(
                targets=[ast.Attribute(attr="stop_gradient", value=ast.Name() as name)],
                value=ast.Constant(value=True),
            ) if rewrite.project.modes.may_be_eager(rewrite.module, node):
                _stop_in_time(rewrite, node, name)


def is_parameter(rewrite: Rewrite, node: ast.expr | None, depth: int = 0) -> bool:
    module = rewrite.module
    match node:
        case ast.Attribute(attr="weight" | "bias" | "_mean" | "_variance"):
            return True
        case ast.Attribute():
            return any(
                "create_parameter(" in ast.unparse(store.value) for store in _stores(rewrite, node.attr)
            )
        case ast.Name() if depth < 3:
            holders = (module.source.ancestors(binding) for binding in module.scopes.reaching.get(node, ()))
            loops = (
                next((a for a in chain if isinstance(a, ast.stmt | ast.comprehension)), None)
                for chain in holders
            )
            sources = [
                ast.unparse(loop.iter) for loop in loops if isinstance(loop, ast.For | ast.comprehension)
            ]
            return any("parameters(" in text or "state_dict(" in text for text in sources) or any(
                is_parameter(rewrite, value, depth + 1) for value in assigned_values(module, node)
            )
    return isinstance(node, ast.Call) and ast.unparse(node.func).endswith("create_parameter")


def _stores(rewrite: Rewrite, attribute: str) -> list[ast.Assign]:
    holders = (rewrite.source.parents[node] for node in rewrite.module.stored_fields.get(attribute, ()))
    return [*dict.fromkeys(holder for holder in holders if isinstance(holder, ast.Assign))]


def _copy_views_of_parameters(rewrite: Rewrite) -> None:
    """A view that is kept would follow the optimizer's updates."""
    project, module, source = rewrite.project, rewrite.module, rewrite.source
    views: list[tuple[ast.expr, ast.expr | None]] = [
        (c.node, c.receiver) for c in method_calls([module], "detach")
    ]
    outside = [node for node in source.nodes(ast.Subscript) if isinstance(node.ctx, ast.Load)]
    views += [(node, node.value) for node in outside if isinstance(node.value, ast.Attribute)]
    for reference in project.names.references(module):
        if call := project.bind(module, source.parents[reference.node], *_RESHAPES):
            views.append((call.node, call.written(call.signature.names[0])))
    for view, origin in views:
        if (
            _is_kept(rewrite, view)
            and is_parameter(rewrite, origin)
            and project.modes.is_only_eager(module, view)
        ):
            is_own = isinstance(view, ast.Subscript) and ast.unparse(view.value).count(".") == 1
            if (
                not is_own
                or not ast.unparse(view).startswith("self.")
                or is_tensor(project.value(module, view))
            ):
                rewrite.editor.wrap(view, lambda code: Code(f"{code.as_atom}.clone()"))


def _is_kept(rewrite: Rewrite, node: ast.expr) -> bool:
    """Whether it can outlive an update. A layer's local variables do not."""
    parent = rewrite.source.parents[node]
    if layer_around(rewrite.project, rewrite.module, node):
        return isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Attribute)
    is_appended = isinstance(parent, ast.Call) and getattr(parent.func, "attr", None) == "append"
    return is_appended or isinstance(
        parent, ast.Assign | ast.ListComp | ast.DictComp | ast.Return | ast.List | ast.Dict
    )


@per_program
def _gradient_reads(project: Project, modules: list[Module]) -> list[MethodCall]:
    return [read for read in method_calls(modules, "gradient") if not read.node.args]


def _keep_gradients(rewrite: Rewrite) -> None:
    """1.x kept the gradient of every intermediate result."""
    module, source = rewrite.module, rewrite.source
    reads = _gradient_reads(rewrite.project, module)
    attributes = {read.receiver.attr for read in reads if isinstance(read.receiver, ast.Attribute)}
    for attribute in sorted(attributes):
        for store in _stores(rewrite, attribute):
            if (
                _is_computed(rewrite, store.value)
                and getattr(module.function_of(store), "name", "") != "__init__"
            ):
                rewrite.wrap(store.value, "fluid_compat.keep_gradient(x)")
    own = [read for read in reads if read.module is module and isinstance(read.receiver, ast.Name)]
    bindings = {binding: read for read in own for binding in module.scopes.reaching.get(read.receiver, ())}  # type: ignore[call-overload]
    for binding, read in bindings.items():
        statement = source.statement(binding)
        if isinstance(statement, ast.Assign) and _is_computed(rewrite, statement.value):
            _keep_gradient_after(rewrite, statement, read)


def _keep_gradient_after(rewrite: Rewrite, statement: ast.Assign, read: MethodCall) -> None:
    def line() -> list[str]:
        return [f"{rewrite.spell(read.node, 'fluid_compat.keep_gradient')}({read.receiver_text})"]

    rewrite.editor.insert_after(statement, line)


def _is_computed(rewrite: Rewrite, value: ast.expr) -> bool:
    is_input = rewrite.project.bind(rewrite.module, value, _TO_VARIABLE)
    return not (is_input or isinstance(value, ast.Constant) or is_parameter(rewrite, value))


def _stop_in_time(rewrite: Rewrite, statement: ast.Assign, name: ast.Name) -> None:
    """1.x read stop_gradient during backward(). 2.x reads it when the tensor is used."""
    module, source = rewrite.module, rewrite.source
    bindings = module.scopes.reaching.get(name, ())
    made = [source.statement(binding) for binding in bindings]
    if not all(isinstance(s, ast.Assign) and _is_computed(rewrite, s.value) for s in made):
        return
    earlier = [
        use
        for binding in bindings
        for use in module.scopes.uses.get(binding, ())
        if getattr(binding, "lineno", 0) < use.lineno < statement.lineno
        and getattr(source.parents[use], "attr", None) not in _ONLY_LOOKS
        and not isinstance(source.statement(use), ast.Expr | ast.If | ast.Assert)
    ]
    if not earlier:
        return
    block = source.block(statement)
    between = [other for other in block if earlier[0].lineno <= (other.end_lineno or 0) < statement.lineno]
    if any(method_calls_in(module, other, "backward") for other in between):
        return
    if len(made) == 1 and made[0] in block and isinstance(made[0], ast.Assign):
        rewrite.editor.remove(statement)
        rewrite.editor.insert_after(made[0], lambda: [source.segment(statement)])
    else:
        rewrite.todo(
            statement,
            f"in 1.x this also held for the uses of `{name.id}` above. Set it before them.",
        )
