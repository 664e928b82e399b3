"""In Python 2, `import util` in a package found the `util` beside the module."""

import ast
import sys
from functools import partial

from ...analysis.modules import Module, Modules
from ...analysis.python2 import has_future, has_python3_syntax, is_guarded
from ...analysis.scopes import bound_name
from ...engine.rewrite import Rewrite
from ...rules.removed_names import REMOVED_MODULES


def run(rewrite: Rewrite) -> None:
    module, modules = rewrite.module, rewrite.project.modules
    for statement, lines in implicit_imports(modules, module).items():
        if any(
            script.folders[0] == module.folders[0] and module in modules.closure(script)
            for script in rewrite.project.modes.scripts
        ):
            inside = [f"    {line}" for line in lines]
            lines = ["if __package__:", *inside, "else:", f"    {ast.unparse(statement)}"]
        rewrite.editor.replace_statement(statement, partial(list, lines))


def implicit_imports(modules: Modules, module: Module) -> dict[ast.Import | ast.ImportFrom, list[str]]:
    """Each with the lines that say the same on Python 3."""
    folder, source = module.folders[0], module.source
    if not modules.is_package(folder) or has_future(module, "absolute_import"):
        return {}
    changes = {s: lines for s in module.import_statements if (lines := _relative(modules, module, s))}
    if not changes or (not module.was_python2 and _may_be_on_the_path(modules, module)):
        return {}
    outsiders = (other for other in modules.near(module) if other.folders[0] != folder)
    members = (
        target
        for other in outsiders
        for found in modules.imports[other]
        if found.base != folder
        for target in modules.loaded_by(found)
    )
    if not any(module in modules.closure(member) for member in members if member.folders[0] == folder):
        return {}
    # One such import shows that Python 2 ran the module, and there all the others meant siblings too.
    if not module.was_python2 and not any(_fails_on_python3(modules, module, s) for s in changes):
        return {}
    return {
        statement: lines
        for statement, lines in changes.items()
        if source.stands_alone(statement)
        and all(ast.unparse(block.test) != "__package__" for block in source.around(statement, ast.If))
    }


def _may_be_on_the_path(modules: Modules, module: Module) -> bool:
    """Whether there is a sign that Python 3 found the modules of its folder by their bare names."""
    folder, package = module.folders[0], modules.top_package(module)
    return has_python3_syntax(module) or any(
        (package in other.folders and modules.edits_path(other))
        or (
            folder not in other.folders
            and (folder in modules.searched_for(other) or module.path.stem in other.imported_packages)
        )
        for other in modules.near(module)
    )


def _fails_on_python3(modules: Modules, module: Module, statement: ast.Import | ast.ImportFrom) -> bool:
    if is_guarded(module, statement):
        return False
    if isinstance(statement, ast.ImportFrom):
        taken = {alias.name for alias in statement.names} - {"*"}
        return _is_only_the_sibling(modules, module, statement.module or "", taken)
    for alias in statement.names:
        uses = (module.source.parents[use] for use in module.scopes.uses.get(alias, ()))
        taken = {use.attr for use in uses if isinstance(use, ast.Attribute)}
        if _is_only_the_sibling(modules, module, alias.name, set() if "." in alias.name else taken):
            return True
    return False


def _is_only_the_sibling(modules: Modules, module: Module, dotted: str, taken: set[str]) -> bool:
    """Whether a sibling of that name has all that is taken from it, and there is no namesake."""
    parts = dotted.split(".")
    location = (*module.folders[0], *parts)
    sibling = modules.at.get(location)
    if not sibling or parts[0] in sibling.imported_packages:
        return False
    has_namesake = any(modules.exists((*above, parts[0])) for above in module.folders[1:])
    has_namesake |= not taken and parts[0] in sys.stdlib_module_names
    bound = sibling.scopes.by_node[sibling.source.tree].bindings
    return not has_namesake and all(name in bound or modules.exists((*location, name)) for name in taken)


def _relative(modules: Modules, module: Module, statement: ast.Import | ast.ImportFrom) -> list[str] | None:
    """The statement with its siblings imported from `.`, or None if it names none."""

    def is_sibling(dotted: str) -> bool:
        location = (*module.folders[0], dotted.partition(".")[0])
        return modules.at.get(location) not in (None, module)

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
