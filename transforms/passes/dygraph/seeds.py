"""A program's `random_seed`, which dygraph obeyed in 1.x and no longer does in Paddle 3."""

import ast

from ...analysis.dygraph.objects import assigned_values
from ...engine.rewrite import Rewrite
from ...syntax.binder import literal
from ...syntax.code import is_plain
from ...syntax.source import called_word


def run(rewrite: Rewrite) -> None:
    source = rewrite.source
    stores = rewrite.module.stored_fields.get("random_seed", ())
    if not stores or "paddle.seed" in rewrite.project.names.paddle_names(rewrite.module).values():
        return
    # One call will do for the two programs.
    last: dict[ast.AST, ast.Assign] = {}
    for store in stores:
        statement = source.parents[store]
        if isinstance(statement, ast.Assign) and _is_default_program(rewrite, store.value):
            last[source.parents[statement]] = statement
    for statement in last.values():
        if literal(statement.value) != 0 and rewrite.project.modes.may_be_eager(rewrite.module, statement):
            _seed_after(rewrite, statement)


def _is_default_program(rewrite: Rewrite, node: ast.expr) -> bool:
    values = assigned_values(rewrite.module, node)
    return all(called_word(value) in ("default_main_program", "default_startup_program") for value in values)


def _seed_after(rewrite: Rewrite, statement: ast.Assign) -> None:
    def lines() -> list[str]:
        seed = rewrite.editor.code(statement.value if is_plain(statement.value) else statement.targets[0])
        return [rewrite.write(statement, "paddle.seed(x)", x=seed).text]

    rewrite.editor.insert_after(statement, lines)
