"""In Python 2, `import util` in a package found the `util` beside the module."""

import ast
from functools import partial

from ...analysis.python2 import has_future
from ...analysis.scopes import bound_name
from ...engine.rewrite import Rewrite
from ...rules.removed_names import REMOVED_MODULES


def run(rewrite: Rewrite) -> None:
    module, modules = rewrite.module, rewrite.project.modules
    folder = module.folders[0]
    if not module.was_python2 or not modules.is_package(folder) or has_future(module, "absolute_import"):
        return
    outsiders = (other for other in modules.near(module) if other.folders[0] != folder)
    members = (
        target
        for other in outsiders
        for found in modules.imports[other]
        if found.base != folder
        for target in modules.loaded_by(found)
    )
    if not any(module in modules.closure(member) for member in members if member.folders[0] == folder):
        return
    is_also_top_level = any(
        script.folders[0] == folder and module in modules.closure(script)
        for script in rewrite.project.modes.scripts
    )
    for statement in module.import_statements:
        lines = _relative(rewrite, statement)
        if lines is None or not rewrite.source.stands_alone(statement):
            continue
        if is_also_top_level:
            inside = [f"    {line}" for line in lines]
            lines = ["if __package__:", *inside, "else:", f"    {ast.unparse(statement)}"]
        rewrite.editor.replace_statement(statement, partial(list, lines))


def _relative(rewrite: Rewrite, statement: ast.Import | ast.ImportFrom) -> list[str] | None:
    """The statement with its siblings imported from `.`, or None if it names none."""

    def is_sibling(dotted: str) -> bool:
        location = (*rewrite.module.folders[0], dotted.partition(".")[0])
        return rewrite.project.modules.at.get(location) not in (None, rewrite.module)

    if isinstance(statement, ast.ImportFrom):
        if statement.level or not is_sibling(statement.module or ""):
            return None
        return [ast.unparse(ast.ImportFrom(statement.module, statement.names, 1))]
    lines = []
    for alias in statement.names:
        package, _, name = alias.name.rpartition(".")
        if not is_sibling(alias.name):
            new = REMOVED_MODULES.get(alias.name)
            lines.append(f"import {new} as {bound_name(alias)}" if new else f"import {ast.unparse(alias)}")
        elif alias.asname or not package:
            lines.append(f"from .{package} import {ast.unparse(ast.alias(name, alias.asname))}")
        else:
            lines += [f"from .{package} import {name} as _", f"from . import {package.partition('.')[0]}"]
    return lines if any(is_sibling(alias.name) for alias in statement.names) else None
