"""A library leaves its caller's mode alone: code that builds or runs a graph enters static mode itself."""

import ast

from ..analysis.libraries import Libraries
from ..analysis.source_version import is_conditional
from ..engine.rewrite import Rewrite

_LAYERS_NOTE = (
    "no script in sight runs these static-graph layers: "
    "the one that does must call paddle.enable_static() first."
)
_IMPORTS = (ast.Import, ast.ImportFrom)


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
    for function in functions:
        if module.function_of(function) not in functions or project.call_graph.has_hidden_callers(
            module, function
        ):
            _run_in_static_mode(rewrite, function)
    if modes.builds_on_import(module):
        _build_in_static_mode(rewrite)
    if module in modes.static_scripts_loading(module):
        for guard in module.main_guards:
            _call_before(rewrite, guard.body[0], "paddle.enable_static")
    elif references and not functions and modes.has_layers(module) and not project.modules.importers[module]:
        rewrite.note(references[0].node, _LAYERS_NOTE)


def _call_before(rewrite: Rewrite, statement: ast.stmt, function: str, site: ast.AST | None = None) -> None:
    rewrite.editor.insert_before(statement, lambda: [f"{rewrite.spell(site or statement, function)}()"])


def _run_in_static_mode(rewrite: Rewrite, function: ast.FunctionDef) -> None:
    module, source = rewrite.module, rewrite.source
    imports = [s for s in module.import_statements if _imports_paddle(s)]
    if not imports or any(not module.function_of(s) and not is_conditional(module, s) for s in imports):
        line = source.indent(function) + "@{}" + source.newline
        rewrite.editor.insert_at_line(
            function.lineno, lambda: line.format(rewrite.spell(function, "fluid_compat.in_static_mode"))
        )
        return
    # The module also loads where there is no Paddle, which a decorator would end.
    references = rewrite.project.names.references(module)
    if first := next((r.node for r in references if module.function_of(r.node) is function), None):
        statement = next(s for s in source.ancestors(first) if s in function.body)
        assert isinstance(statement, ast.stmt)
        own = [s for s in imports if statement in source.ancestors(s)]
        _call_before(rewrite, source.statement(first) if own else statement, "paddle.enable_static", first)  # type: ignore[arg-type]


def _imports_paddle(statement: ast.Import | ast.ImportFrom) -> bool:
    origins = (
        [statement.module or ""]
        if isinstance(statement, ast.ImportFrom)
        else [a.name for a in statement.names]
    )
    return any(origin.partition(".")[0] == "paddle" for origin in origins)


def _build_in_static_mode(rewrite: Rewrite) -> None:
    module = rewrite.module
    body = [statement for statement in rewrite.source.tree.body if statement not in module.main_guards]
    calls = module.nodes_in(None, ast.Call)
    tops = {top for call in calls for top in rewrite.source.ancestors(call)}
    # What comes before Paddle is imported builds nothing.
    imports = [index for index, s in enumerate(body) if isinstance(s, _IMPORTS) and _imports_paddle(s)]
    acting = [statement for statement in body[min(imports, default=0) :] if statement in tops]
    if acting:
        last = next(
            s for s in reversed(body) if s in tops or not isinstance(s, ast.FunctionDef | ast.ClassDef)
        )
        _call_before(rewrite, acting[0], "fluid_compat.enter_static_mode")
        leave = rewrite.spell(last, "fluid_compat.leave_static_mode")
        rewrite.editor.insert_after(last, lambda: [f"{leave}()"])
