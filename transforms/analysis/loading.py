"""How each module can be loaded: under which name, and with which folders sure to be on `sys.path`."""

import ast
from collections.abc import Collection
from functools import cached_property
from itertools import dropwhile, takewhile

from ..syntax.memo import memoized
from .modules import Import, Location, Module, Modules

# By the folder that the module's dotted name starts from, the folders that are then on the path.
Ways = dict[Location, frozenset[Location]]
_ACTIONS = (ast.For, ast.While, ast.With)


class Loading:
    """Imports of the `ignored` modules show nothing, and nor do those through a link."""

    def __init__(self, modules: Modules, ignored: Collection[Module] = ()) -> None:
        self._modules = modules
        self._imports = {
            module: [
                found
                for found in imports
                if modules.at.get(found.location) not in ignored and not modules.leads_through_link(found)
            ]
            for module, imports in modules.imports.items()
        }
        absolute = [i for imports in self._imports.values() for i in imports if self._base(i)]
        self._bases = {found.base for found in absolute}
        self._named = {found.location[: len(found.base or ()) + 1] for found in absolute}

    def _base(self, found: Import) -> Location | None:
        """None for a relative import, which in Python 2 a plain one of a package's own module also was."""
        importer = found.importer
        is_implicit = importer.was_python2 and found.base == importer.folders[0]
        return None if is_implicit and self._modules.is_package(importer.folders[0]) else found.base

    def package_of(self, module: Module) -> Location | None:
        """The top-level package that it is part of. A folder of scripts is none, even with an __init__.py."""
        return self.package_among(module.folders)

    def package_among(self, folders: list[Location]) -> Location | None:
        is_package = self._modules.is_package
        named = (folder for folder in folders if folder in self._named and is_package(folder))
        below_bases = takewhile(lambda folder: folder not in self._bases, folders)
        chain = [*takewhile(is_package, dropwhile(lambda folder: not is_package(folder), below_bases))]
        return next(named, chain[-1] if chain else None)

    def holds_plugins(self, package: Location) -> bool:
        """Whether no import leads into it, and a module beside it may put its folder on the path."""
        return package not in self._imported_from and package[:-1] in self._editing_path

    @cached_property
    def _editing_path(self) -> set[Location]:
        return {module.folders[0] for module in self._modules.all if module.path_edits}

    @cached_property
    def _imported_from(self) -> set[Location]:
        locations = {found.location for imports in self._imports.values() for found in imports}
        return {location[:depth] for location in locations for depth in range(1, len(location) + 1)}

    @memoized
    def _early_imports(self, module: Module) -> list[Import]:
        """The absolute imports that always run, and whose folder is on the path when Paddle is imported."""
        source, edits = module.source, module.path_edits
        first = next(iter(module.paddle_imports or module.import_statements), None)
        following = source.block(first)[source.block(first).index(first) :] if first else []
        run = [*takewhile(lambda s: isinstance(s, ast.Import | ast.ImportFrom), following)]
        end = run[-1].lineno if run else 0
        closure = () if edits else self._modules.closure(module)
        is_settled = all(edit.line < end for edit in edits) and not any(m.path_edits for m in closure)
        return [
            found
            for found in self._imports[module]
            if self._base(found) and source.parents[found.node] is source.tree
            if is_settled or found.node.lineno <= end or found.base == module.folders[0]
        ]

    def packages_imported_by(self, module: Module) -> list[Location]:
        tops = (found.location[: len(found.base or ()) + 1] for found in self._early_imports(module))
        return [*filter(self._modules.is_package, dict.fromkeys(tops))]

    @cached_property
    def group(self) -> dict[Module, list[Module]]:
        """The modules that imports, a package or a folder tie to each one."""
        return self._modules.groups(lambda module: self.package_of(module) or module.folders[0])

    @cached_property
    def _program_folders(self) -> dict[Module, set[Location]]:
        folders: dict[Module, set[Location]] = {group[0]: set() for group in self.group.values()}
        for module, imports in self._imports.items():
            if self.package_of(module) is None:
                bases = {base for found in imports if (base := self._base(found))}
                folders[self.group[module][0]] |= bases.intersection(module.folders)
        return folders

    def program_folders(self, module: Module) -> set[Location]:
        """The folders at or above the scripts of its group from which those scripts import."""
        return self._program_folders[self.group[module][0]]

    @cached_property
    def all_program_folders(self) -> set[Location]:
        return set().union(*self._program_folders.values())

    def _starts(self, module: Module, top: Location) -> Ways:
        """The ways in which it may be loaded from outside the project: by its file, or by a dotted name."""
        own, package = module.folders[0], self.package_of(module)
        relative = (s for s in module.source.nodes(ast.ImportFrom) if not _is_tried(module, s))
        level = max((statement.level for statement in relative), default=0)
        is_script = bool(module.main_guards) or any(map(_is_action, module.source.tree.body))
        is_loose = not package or self.holds_plugins(package)
        ways: Ways = {}
        if not level and module.path.stem != "__init__" and (is_script or is_loose or own in self._bases):
            ways[own] = frozenset([own])
        has_dotted_name = module.is_importable and (level or own[-1].isidentifier())
        if has_dotted_name and (package or level or own != top or self._modules.is_package(own)):
            above = module.folders[max(level, 1) :] or module.folders[-1:]
            known = (folder for folder in above if folder in self._bases or len(folder) <= len(top))
            base = package[:-1] if package else next(known, above[0])
            ways[base] = frozenset([base]) if base in self.program_folders(module) else frozenset()
        return ways or {own: frozenset([own])}

    @memoized
    def ways(self, top: Location) -> dict[Module, Ways]:
        """`top` is the project's folder, from which a module is not started by a dotted name."""
        ways: dict[Module, Ways] = {module: {} for module in self._modules.all}
        importers = self._modules.importers
        # Modules that only import each other come last, and are started too.
        for module in sorted(self._modules.all, key=lambda module: bool(importers[module])):
            if module.main_guards or not ways[module]:
                self._spread(ways, module, self._starts(module, top))
        return ways

    def _spread(self, ways: dict[Module, Ways], start: Module, first: Ways) -> None:
        pending = [(start, base, path) for base, path in first.items()]
        for module, base, path in pending:
            path = path.union(found.base for found in self._early_imports(module) if found.base)
            path &= ways[module].get(base, path)
            if ways[module].get(base) != path:
                ways[module][base] = path
                for found in self._imports[module]:
                    own = self._base(found)
                    step = (own, path | {own}) if own else (base, path)
                    pending += [(m, *step) for m in self._modules.loaded_by(found) if m is not module]


def _is_tried(module: Module, statement: ast.stmt) -> bool:
    return isinstance(module.source.parents[statement], ast.Try | ast.ExceptHandler | ast.If)


def _is_action(statement: ast.stmt) -> bool:
    is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    return is_call or isinstance(statement, _ACTIONS)
