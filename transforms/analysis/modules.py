"""The project's modules, and which of them each import statement means."""

import ast
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any

from ..syntax.source import Node, Source
from .scopes import Function, Scope, Scopes

# A file of the project with one of these names is not what `import name` finds from elsewhere.
_INSTALLED = sys.stdlib_module_names | {"paddle", "numpy", "six"}


class Module:
    def __init__(self, path: PurePath, text: str, was_python2: bool = False) -> None:
        self.path = path
        self.source = Source(text)
        self.was_python2 = was_python2
        self._by_function: dict[type, dict[Function | None, list[Any]]] = {}

    @cached_property
    def folders(self) -> tuple[PurePath, ...]:
        """The folders that hold it, nearest first."""
        return tuple(self.path.parents)

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.source.tree)

    @cached_property
    def location(self) -> PurePath:
        """The path that its dotted name spells: a package is its folder, and a notebook has no name."""
        if self.path.suffix == ".ipynb":
            return self.path
        return self.path.parent if self.path.stem == "__init__" else self.path.with_suffix("")

    @cached_property
    def import_statements(self) -> list[ast.Import | ast.ImportFrom]:
        found: list[ast.Import | ast.ImportFrom] = [
            *self.source.nodes(ast.Import),
            *self.source.nodes(ast.ImportFrom),
        ]
        return sorted(found, key=lambda node: (node.lineno, node.col_offset))

    @cached_property
    def main_guards(self) -> list[ast.If]:
        return [
            statement
            for statement in self.source.tree.body
            if isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)
        ]

    @cached_property
    def calls_by_name(self) -> dict[str, list[ast.Call]]:
        """By the last word of what is called: the `f` of `f()` and of `x.f()`."""
        calls: dict[str, list[ast.Call]] = {}
        for call in self.source.nodes(ast.Call):
            calls.setdefault(getattr(call.func, "attr", None) or getattr(call.func, "id", ""), []).append(
                call
            )
        return calls

    def function_of(self, node: ast.AST) -> Function | None:
        """The function whose call runs this node: decorators and defaults belong to the one outside."""
        for parent in self.source.ancestors(node):
            if isinstance(parent, ast.Lambda) and node is parent.body:
                return parent
            if isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef) and isinstance(node, ast.stmt):
                return parent
            node = parent
        return None

    def nodes_in(self, function: Function | None, kind: type[Node]) -> list[Node]:
        """The nodes of a type that this function runs itself, or for None those outside all functions."""
        if kind not in self._by_function:
            by_function = self._by_function[kind] = {}
            for node in self.source.nodes(kind):
                by_function.setdefault(self.function_of(node), []).append(node)
        return self._by_function[kind].get(function, [])

    def scopes_around(self, node: ast.AST) -> Iterator[Scope]:
        by_node = self.scopes.by_node
        return (by_node[parent] for parent in self.source.ancestors(node) if parent in by_node)


@dataclass(frozen=True)
class Import:
    """`base` is the folder that an absolute import was found in, and None for a relative import."""

    importer: Module
    location: PurePath
    base: PurePath | None


class Modules:
    def __init__(self, modules: Iterable[Module]) -> None:
        self.all = list(modules)
        packages_last = sorted(self.all, key=lambda module: module.path.stem == "__init__")
        self.at = {module.location: module for module in packages_last}
        self._locations = {folder for module in self.all for folder in module.folders} | set(self.at)
        # For each dotted name, the folders in which it would be found.
        self._homes: dict[tuple[str, ...], dict[PurePath, None]] = {}
        above: dict[PurePath, PurePath] = {}
        for location in sorted(self._locations):
            folder, parts = location, location.parts
            for depth in range(1, len(parts) + (not location.anchor)):
                folder = above.get(folder) or above.setdefault(folder, folder.parent)
                self._homes.setdefault(parts[-depth:], {})[folder] = None
        self._bases: dict[tuple[Module, str], PurePath | None] = {}
        self._sources: dict[ast.ImportFrom, PurePath | None] = {}
        self._loaded: dict[tuple[PurePath, PurePath], list[Module]] = {}
        self._closures: dict[Module, list[Module]] = {}

    def is_package(self, folder: PurePath) -> bool:
        return folder in self.at and self.at[folder].path.stem == "__init__"

    def exists(self, location: PurePath) -> bool:
        return location in self._locations

    def base_of(self, importer: Module, dotted: str) -> PurePath | None:
        """The folder in which an absolute import finds a module of the project."""
        if (importer, dotted) not in self._bases:
            self._bases[importer, dotted] = self._find_base(importer, tuple(dotted.split(".")))
        return self._bases[importer, dotted]

    def _find_base(self, importer: Module, parts: tuple[str, ...]) -> PurePath | None:
        if parts[0] in _INSTALLED and (parts[0] == "paddle" or self.is_package(importer.folders[0])):
            return None
        homes = self._homes.get(parts, {})
        own = importer.location.parent if importer.location.name == parts[0] else None
        for folder in importer.folders if homes else ():
            if (
                folder in homes
                and folder != own
                and (parts[0] not in _INSTALLED or folder == importer.folders[0])
            ):
                return folder
        if importer.location.name == parts[0] and self.is_package(importer.location):
            return importer.location.parent
        if not homes or parts[0] in _INSTALLED or not self._edits_path(importer):
            return None
        # Where sys.path is edited, the nearest folder that has the module is the likely one.
        candidates = (folder for folder in homes if folder != own)
        shared = set(importer.folders)
        return max(candidates, key=lambda folder: len(shared & {folder, *folder.parents}), default=None)

    def _edits_path(self, importer: Module) -> bool:
        return any(folder in self._path_editing_folders for folder in importer.folders)

    @cached_property
    def _path_editing_folders(self) -> set[PurePath]:
        return {module.path.parent for module in self.all if "sys.path" in module.source.text}

    def source_of(self, importer: Module, statement: ast.ImportFrom) -> PurePath | None:
        """Where `from X import ...` looks, if X is part of the project."""
        if statement not in self._sources:
            self._sources[statement] = self._find_source(importer, statement)
        return self._sources[statement]

    def _find_source(self, importer: Module, statement: ast.ImportFrom) -> PurePath | None:
        parts = statement.module.split(".") if statement.module else []
        if statement.level > len(importer.folders):
            return None
        base = importer.folders[statement.level - 1] if statement.level else None
        base = base or self.base_of(importer, ".".join(parts))
        return None if base is None else base.joinpath(*parts)

    @cached_property
    def imports(self) -> dict[Module, list[Import]]:
        return {module: list(self._imports_of(module)) for module in self.all}

    def _imports_of(self, module: Module) -> Iterator[Import]:
        for statement in module.import_statements:
            if isinstance(statement, ast.Import):
                for alias in statement.names:
                    if base := self.base_of(module, alias.name):
                        yield Import(module, base.joinpath(*alias.name.split(".")), base)
            elif location := self.source_of(module, statement):
                base = None if statement.level else self.base_of(module, statement.module or "")
                yield Import(module, location, base)
                for alias in statement.names:
                    if self.exists(location / alias.name):
                        yield Import(module, location / alias.name, base)

    def loaded_by(self, found: Import) -> list[Module]:
        """The module that an import names, and the packages that it runs on the way."""
        key = base, _ = found.base or found.importer.folders[0], found.location
        if key not in self._loaded:
            depth = len(found.location.parts) - len(base.parts) if found.location.is_relative_to(base) else 0
            on_the_way = [found.location.parents[index] for index in range(depth - 1)]
            self._loaded[key] = [
                self.at[place] for place in (found.location, *on_the_way) if place in self.at
            ]
        return self._loaded[key]

    @cached_property
    def imported(self) -> dict[Module, list[Module]]:
        return {
            module: [*dict.fromkeys(m for i in imports for m in self.loaded_by(i) if m is not module)]
            for module, imports in self.imports.items()
        }

    @cached_property
    def importers(self) -> dict[Module, list[Module]]:
        importers: dict[Module, list[Module]] = {module: [] for module in self.all}
        for module, targets in self.imported.items():
            for target in targets:
                importers[target].append(module)
        return importers

    def closure(self, module: Module) -> list[Module]:
        """The module and all that it imports, directly or not."""
        if module not in self._closures:
            self._closures[module] = _reach(module, self.imported)
        return self._closures[module]

    @cached_property
    def family(self) -> dict[Module, Module]:
        """One representative for each group of modules that imports tie together."""
        neighbours = {module: self.imported[module] + self.importers[module] for module in self.all}
        family: dict[Module, Module] = {}
        for module in self.all:
            if module not in family:
                family.update(dict.fromkeys(_reach(module, neighbours), module))
        return family


def _reach(start: Module, edges: dict[Module, list[Module]]) -> list[Module]:
    found, seen = [start], {start}
    for module in found:
        fresh = [target for target in dict.fromkeys(edges[module]) if target not in seen]
        seen.update(fresh)
        found += fresh
    return found
