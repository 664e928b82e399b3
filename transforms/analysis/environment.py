"""Paddle reads its flags and visible devices when it is first imported, so scripts set them before that."""

import ast
import re
from collections.abc import Iterable, Iterator

from ..syntax.binder import literal
from ..syntax.source import last_word, walk
from .call_graph import unit_of
from .modules import Module, Modules, reachable
from .project import Project

_READ_AT_IMPORT = re.compile(r"(FLAGS|CUDA|GLOG|OMP|MKL)_")


def sets_environment_after(project: Project, module: Module, statement: ast.stmt) -> Module | None:
    """A module that sets such a variable from this top-level statement on, before Paddle is loaded."""
    modules = project.modules
    if not any(project.once(_settings, other) for other in modules.near(module)):
        return None
    for script in (
        m for m in reachable([module], modules.importers.__getitem__) if m in project.modes.scripts
    ):
        has_begun = False
        for home, step in _steps(modules, script, {script}):
            has_begun = has_begun or step is statement
            if _holds(home, step, home.paddle_imports):
                break
            if has_begun and _sets_environment(project, home, step):
                return home
    return None


def first_to_load_paddle(modules: Modules, module: Module) -> ast.stmt | None:
    """The top-level statement that imports Paddle, or a module that does."""
    loading = False
    for home, step in _steps(modules, module, {module}):
        loading = loading or _holds(home, step, home.paddle_imports)
        if loading and home is module:
            return step
    return None


def _steps(modules: Modules, module: Module, seen: set[Module]) -> Iterator[tuple[Module, ast.stmt]]:
    """The top-level statements in the order in which they end, with those of the modules that they import."""
    for statement in module.source.tree.body:
        for found in (found for found in modules.imports[module] if _holds(module, statement, [found.node])):
            for other in (other for other in reversed(modules.loaded_by(found)) if other not in seen):
                seen.add(other)
                yield from _steps(modules, other, seen)
        yield module, statement


def _holds(module: Module, statement: ast.stmt, nodes: Iterable[ast.AST]) -> bool:
    """Whether it runs one of these itself, and not in a function."""
    inside = (node for node in nodes if node is statement or statement in module.source.ancestors(node))
    return any(not module.function_of(node) for node in inside)


def _settings(project: Project, module: Module) -> list[ast.AST]:
    found: list[tuple[ast.AST, list[ast.expr]]] = [
        (c, c.args) for c in module.calls_by_name.get("putenv", ())
    ]
    for word in ("setdefault", "update"):
        calls = module.calls_by_name.get(word, ())
        found += [(c, c.args) for c in calls if last_word(getattr(c.func, "value", None)) == "environ"]
    for item in module.source.nodes(ast.Subscript):
        if isinstance(item.ctx, ast.Store) and last_word(item.value) == "environ":
            found.append((item, [item.slice]))
    keys = ((node, literal(given[0]) if given else None) for node, given in found)
    return [node for node, key in keys if not isinstance(key, str) or _READ_AT_IMPORT.match(key)]


def _sets_environment(project: Project, module: Module, statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return False
    calls = (node for node in walk(statement) if isinstance(node, ast.Call))
    called = [function for call in calls for function in project.call_graph.called_functions(module, call)]
    return _holds(module, statement, project.once(_settings, module)) or any(
        unit_of(unit.module, setting) is unit.node
        for unit in project.call_graph.reached(called)
        for setting in project.once(_settings, unit.module)
    )
