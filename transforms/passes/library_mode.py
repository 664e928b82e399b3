"""A library leaves its caller's mode alone: code that builds or runs a graph enters static mode itself."""

import ast

from ..analysis.libraries import Libraries
from ..analysis.modules import Module
from ..analysis.source_version import is_conditional
from ..engine.rewrite import Rewrite

_LAYERS_NOTE = (
    "no script in sight runs these static-graph layers: "
    "the one that does must call paddle.enable_static() first."
)
_Definition = ast.FunctionDef | ast.ClassDef


def libraries_of(rewrite: Rewrite) -> Libraries:
    return rewrite.project.once(Libraries, rewrite.options.distributed_from)


def run(rewrite: Rewrite) -> None:
    project, module, modes = rewrite.project, rewrite.module, rewrite.project.modes
    references = project.names.references(module)
    if project.versions.shows_2(module):
        return  # Its callers have always had to choose the mode.
    functions = [
        function
        for function in rewrite.source.nodes(ast.FunctionDef)
        if project.apis_near(module) and libraries_of(rewrite).needs_static_mode(module, function)
    ]
    outermost = [
        function
        for function in functions
        if module.function_of(function) not in functions
        or project.call_graph.has_hidden_callers(module, function)
    ]
    if _always_imports_paddle(module):
        for definition in _to_decorate(rewrite, outermost):
            _decorate(rewrite, definition)
    else:
        for function in outermost:
            _enable_static_in(rewrite, function)
    if modes.builds_on_import(module):
        _build_in_static_mode(rewrite)
    if module in modes.static_scripts_loading(module):
        for guard in module.main_guards:
            _call_before(rewrite, guard.body[0], "paddle.enable_static")
    elif references and not functions and modes.has_layers(module) and not project.modules.importers[module]:
        rewrite.note(references[0].node, _LAYERS_NOTE)


def _call_before(rewrite: Rewrite, statement: ast.stmt, function: str, site: ast.AST | None = None) -> None:
    rewrite.editor.insert_before(statement, lambda: [f"{rewrite.spell(site or statement, function)}()"])


def _always_imports_paddle(module: Module) -> bool:
    """A decorator from the helper module would stop one that also loads where there is no Paddle."""
    imports = module.paddle_imports
    return not imports or any(not module.function_of(s) and not is_conditional(module, s) for s in imports)


def _to_decorate(rewrite: Rewrite, functions: list[ast.FunctionDef]) -> list[_Definition]:
    """One decorator on a class serves all its plain methods."""
    module, parents = rewrite.module, rewrite.source.parents
    classes = libraries_of(rewrite).graph_classes(module) if functions else {}
    served = {owner for kin in classes.values() for owner in kin}
    return [*classes, *(f for f in functions if parents[f] not in served or not _is_plain(module, f))]


def _is_plain(module: Module, method: ast.FunctionDef) -> bool:
    """Whether it is of those that `in_static_mode` finds in a class."""
    is_hook = method.name.endswith("__") and method.name not in ("__init__", "__call__")
    is_generator = any(module.nodes_in(method, kind) for kind in (ast.Yield, ast.YieldFrom))
    decorators = {getattr(node, "id", None) for node in method.decorator_list}
    return not is_hook and not is_generator and decorators <= {"property", "staticmethod", "classmethod"}


def _decorate(rewrite: Rewrite, definition: _Definition) -> None:
    line = rewrite.source.indent(definition) + "@{}" + rewrite.source.newline
    rewrite.editor.insert_at_line(
        definition.lineno, lambda: line.format(rewrite.spell(definition, "fluid_compat.in_static_mode"))
    )


def _enable_static_in(rewrite: Rewrite, function: ast.FunctionDef) -> None:
    """Before its first use of Paddle, which is after the import that it may hold."""
    module, source = rewrite.module, rewrite.source
    references = rewrite.project.names.references(module)
    if first := next((r.node for r in references if module.function_of(r.node) is function), None):
        statement = next(s for s in function.body if s in source.ancestors(first))
        holds_import = any(statement in source.ancestors(s) for s in module.paddle_imports)
        place = source.statement(first) if holds_import else statement
        assert isinstance(place, ast.stmt)
        _call_before(rewrite, place, "paddle.enable_static", first)


def _build_in_static_mode(rewrite: Rewrite) -> None:
    module = rewrite.module
    body = [statement for statement in rewrite.source.tree.body if statement not in module.main_guards]
    calls = module.nodes_in(None, ast.Call)
    tops = {top for call in calls for top in rewrite.source.ancestors(call)}
    # What comes before Paddle is imported builds nothing.
    imports = [index for index, s in enumerate(body) if s in module.paddle_imports]
    acting = [statement for statement in body[min(imports, default=0) :] if statement in tops]
    if acting:
        last = next(
            s for s in reversed(body) if s in tops or not isinstance(s, ast.FunctionDef | ast.ClassDef)
        )
        _call_before(rewrite, acting[0], "fluid_compat.enter_static_mode")
        leave = rewrite.spell(last, "fluid_compat.leave_static_mode")
        rewrite.editor.insert_after(last, lambda: [f"{leave}()"])
