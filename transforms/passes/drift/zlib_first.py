"""Paddle 2.6 holds a zlib of its own. Where it loads the system's, the two mix, and unpacking crashes."""

import ast
import sys
from collections.abc import Iterator

from ...analysis.modules import Module, Modules
from ...analysis.project import Project
from ...engine.rewrite import Rewrite
from ..imports import last_leading_import

_LINE = "import zlib  # Before Paddle 2.6, or reading a PNG or an archive can crash."
_UNPACKING = {"zlib", "gzip", "zipfile", "tarfile", "shutil"}
_LOADING_ZLIB = _UNPACKING | {"numpy", "PIL", "cv2", "matplotlib", "pandas", "scipy", "sklearn"}
# Any other package may unpack something, as compiled ones do when they are imported.
_HARMLESS = (sys.stdlib_module_names - _UNPACKING) | {"paddle", "numpy", "six"}
_READING_ARCHIVES = ("paddle.dataset", "paddle.v2.dataset", "paddle.vision", "paddle.text")


def run(rewrite: Rewrite) -> None:
    project, script = rewrite.project, rewrite.module
    if script.is_notebook or script not in project.modes.scripts:
        return
    loaded = project.modules.closure(script)
    is_old = any(module.imports_fluid or project.names.references(module) for module in loaded)
    if project.versions.is_finished(script) or not is_old:
        return
    seen = {script}
    for statement in script.source.tree.body:
        for package in _imported_by(project.modules, script, statement, seen):
            if package in _LOADING_ZLIB:
                return
            if package == "paddle":
                if any(_may_unpack(project, module) for module in loaded):
                    _insert_before(rewrite, statement)
                return


def _insert_before(rewrite: Rewrite, statement: ast.stmt) -> None:
    """A script that imports no Paddle at its top may get that import after its first ones."""
    last = last_leading_import(rewrite.source)
    if last and last.lineno < statement.lineno and statement not in rewrite.module.paddle_imports:
        rewrite.editor.insert_after(last, lambda: [_LINE])
    else:
        rewrite.editor.insert_before(statement, lambda: [_LINE])


def _packages(modules: Modules, module: Module, statement: ast.Import | ast.ImportFrom) -> list[str]:
    """The installed packages that it imports from."""
    if isinstance(statement, ast.ImportFrom):
        names = [] if statement.level else [statement.module or ""]
    else:
        names = [alias.name for alias in statement.names]
    return [name.partition(".")[0] for name in names if not modules.base_of(module, name)]


def _imported_by(modules: Modules, module: Module, statement: ast.stmt, seen: set[Module]) -> Iterator[str]:
    """The packages that a top-level statement loads, in order. Of those in its blocks, only Paddle counts."""
    lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
    for inner in (inner for inner in module.import_statements if inner.lineno in lines):
        loaded = _loaded_by(modules, module, inner, seen)
        yield from (package for package in loaded if inner is statement or package == "paddle")


def _loaded_by(
    modules: Modules, module: Module, statement: ast.Import | ast.ImportFrom, seen: set[Module]
) -> Iterator[str]:
    yield from _packages(modules, module, statement)
    for found in (found for found in modules.imports[module] if found.node is statement):
        for other in (other for other in reversed(modules.loaded_by(found)) if other not in seen):
            seen.add(other)
            for top in other.source.tree.body:
                yield from _imported_by(modules, other, top, seen)


def _may_unpack(project: Project, module: Module) -> bool:
    packages = (p for s in module.import_statements for p in _packages(project.modules, module, s))
    return (
        not _HARMLESS.issuperset(packages)
        or any(name.startswith(_READING_ARCHIVES) for name in project.names.paddle_names(module).values())
        or any(project.names.callee(module, c) == "numpy.load" for c in module.calls_by_name.get("load", ()))
    )
