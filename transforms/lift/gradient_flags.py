"""In a graph `stop_gradient` held for earlier uses too. Eager code has to set it before them."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from ..analysis.modules import Module
from ..syntax.binder import literal
from ..syntax.source import walk
from .editor import BlockEditor, Editors
from .operations import HELPER, Kind
from .survey import Survey

# A parameter counts: its flag is set by the call that builds the model, and then stays.
_WITHOUT_GRADIENT = tuple(
    "shape full zeros ones arg less_ greater_ equal one_hot arange create_parameter _get_var data".split()
)


@dataclass(frozen=True)
class Flag:
    statement: ast.stmt
    name: ast.Name
    value: object


def late_flags(survey: Survey, module: Module, root: ast.AST) -> list[Flag]:
    flags = _flags(survey, module, root) if "stop_gradient" in module.source.text else ()
    return [flag for flag in flags if any(_uses_before(survey, module, flag))]


def _flags(survey: Survey, module: Module, root: ast.AST) -> Iterator[Flag]:
    for statement in walk(root):
        match statement:
            case ast.Assign(targets=[ast.Attribute(value=ast.Name() as name, attr="stop_gradient")]):
                yield Flag(statement, name, literal(statement.value))
            case ast.Expr(value=ast.Call(args=[ast.Name() as name, value]) as call):
                if survey.called(module, call) == f"{HELPER}.set_graph_stop_gradient":
                    yield Flag(statement, name, literal(value))


def _uses_before(survey: Survey, module: Module, flag: Flag) -> Iterator[ast.Name]:
    source = module.source

    def has_gradient(made: ast.AST) -> bool:
        name = survey.called(module, made).rpartition(".")[2]
        return flag.value is False or not name.startswith(_WITHOUT_GRADIENT)

    for binding in module.scopes.reaching[flag.name]:
        since = source.end(binding if isinstance(binding, ast.arg) else source.statement(binding))
        has_uses = has_gradient(getattr(source.parents[binding], "value", binding))
        for use in module.scopes.uses[binding] if has_uses else ():
            if since < source.start(use) < source.start(flag.statement):
                user = source.parents[use]
                while isinstance(user, ast.keyword | ast.List | ast.Tuple):
                    user = source.parents[user]
                computes = isinstance(user, ast.Call) and survey.kinds_run_by(module, user) - {Kind.HARMLESS}
                if isinstance(user, ast.BinOp) or (computes and has_gradient(user)):
                    yield use


def set_flags_early(survey: Survey, editors: Editors, module: Module) -> None:
    """Moves the only flag of a variable to where that is bound."""
    tree, reaching = module.source.tree, module.scopes.reaching
    for flag in late_flags(survey, module, tree):
        bindings = reaching[flag.name]
        rivals = [other for other in _flags(survey, module, tree) if reaching[other.name] == bindings]
        if isinstance(flag.value, bool) and len(bindings) == len(rivals) == 1:
            if not survey.is_in_layer(module, flag.statement):
                _move_up(editors(module), flag.statement, bindings[0])


def _move_up(editor: BlockEditor, statement: ast.stmt, binding: ast.AST) -> None:
    block, binder = editor.source.block(statement), editor.source.statement(binding)
    if isinstance(binder, ast.Assign | ast.AugAssign) and binder in block[: block.index(statement)]:
        editor.put_after(binder, lambda: editor.lines_of([statement]))
    elif isinstance(binder, ast.FunctionDef) and binder.body is block:
        first = binder.body[ast.get_docstring(binder) is not None]
        editor.put_before(first, lambda: editor.lines_of([statement]), above_comments=True)
    else:
        return
    editor.take(statement)
