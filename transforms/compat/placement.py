"""Which helper module serves a module, and an import that finds it however that module is loaded."""

import ast
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from ..analysis.loading import Loading
from ..analysis.modules import HELPER_MODULE, Location, Module, Modules, location_of
from ..analysis.search_path import OWN_FOLDER
from ..syntax.memo import memoized


@dataclass(frozen=True)
class HelperHome:
    """`package` is the X of `from X import fluid_compat`, or None for a plain import.

    With `is_also_top_level`, the plain import serves where the module is not loaded as part of a package.
    `path_setup` has the lines that put the helper module's folder on `sys.path`.
    """

    path: PurePath
    package: str | None = None
    is_also_top_level: bool = False
    path_setup: tuple[str, ...] = ()

    @property
    def may_be_top_level(self) -> bool:
        return self.package is None or self.is_also_top_level

    def import_lines(self, local_name: str, imported: Collection[str]) -> list[str]:
        """`imported` has the modules that are already imported where the lines go."""
        repeats = {f"import {module}" for module in imported}
        setup = [line for line in self.path_setup if line not in repeats]
        name = self.path.stem if local_name == self.path.stem else f"{self.path.stem} as {local_name}"
        plain, member = f"import {name}", f"from {self.package} import {name}"
        if self.is_also_top_level:
            return ["if __package__:", f"    {member}", "else:", *(f"    {line}" for line in (*setup, plain))]
        return [*setup, member if self.package else plain]


def imported_by_then(module: Module, place: ast.AST | None) -> set[str]:
    """What plain top-level imports have bound once `place` has run. A function runs after all of them."""
    if place is None:
        return set()
    end = math.inf if module.function_of(place) else module.source.end(place)
    imports = (
        s for s in module.source.tree.body if isinstance(s, ast.Import) and module.source.end(s) <= end
    )
    return {
        alias.name.partition(".")[0] for statement in imports for alias in statement.names if not alias.asname
    }


class Placement:
    """A program gets one helper module, at its top. A package that is used or shipped by itself has its own.

    The choice does not depend on which modules need helpers, so runs on single files agree with one on all.
    """

    def __init__(
        self, modules: Modules, chosen: PurePath | None = None, distributed_from: Collection[PurePath] = ()
    ) -> None:
        self._modules, self._chosen = modules, chosen
        self._distributed_from = set(map(location_of, distributed_from))
        self._existing = {m: m.path for m in modules.all if m.is_helper_module}
        self._loading = Loading(modules, ignored=self._existing)

    @cached_property
    def _name(self) -> str:
        """A user's own fluid_compat.py anywhere could shadow ours, so ours gives way."""
        taken = {module.path.stem for module in self._modules.all if module not in self._existing}
        name = HELPER_MODULE
        while name in taken:
            name += "_"
        return name

    def home(self, module: Module, root: PurePath) -> HelperHome:
        """`root` is the folder that the run may write in."""
        top = location_of(root)
        if path := self.imported_by(module, root) or self._chosen:
            return self._reach(module, path, top)
        home = self._new_home(module, root)
        beside = module.path.with_name(home.path.name)
        # A script finds the one beside it first, whatever is added to the path.
        is_hidden = home.may_be_top_level and beside in self._existing.values()
        is_script = module.folders[0] in self._loading.ways(top)[module]
        return self._reach(module, beside, top) if is_hidden and is_script else home

    def _new_home(self, module: Module, root: PurePath) -> HelperHome:
        top = location_of(root)
        wanted = self._reach(module, PurePath(*self._folder_for(module, top), f"{self._name}.py"), top)
        if wanted.path not in self._existing.values():
            above = (path for m, path in self._existing.items() if m.folders[0] in module.folders)
            for path in sorted(above, key=lambda path: len(path.parts)):
                if path.is_relative_to(root) and not (home := self._reach(module, path, top)).path_setup:
                    if home.package or not self._is_distributed(self._loading.package_of(module)):
                        return home
        return wanted

    def imported_by(self, module: Module, root: PurePath) -> PurePath | None:
        """The helper module that an earlier run made it import, even if that has gone missing."""
        for other in self._modules.imported[module]:
            if other in self._existing:
                return self._found_in_place_of(other, module, location_of(root)).path
        name = self._chosen.stem if self._chosen else self._name
        for statement in module.import_statements:
            if any(alias.name == name for alias in statement.names):
                if isinstance(statement, ast.ImportFrom):
                    folder = self._modules.source_of(module, statement)
                    return (folder and PurePath(*folder, f"{name}.py")) or None
                top = location_of(root)
                path = self._chosen or PurePath(*self._folder_for(module, top), f"{name}.py")
                is_plain = self._reach(module, path, top).may_be_top_level
                return path if is_plain else module.path.with_name(path.name)
        return None

    def _found_in_place_of(self, helpers: Module, module: Module, top: Location) -> Module:
        """A plain import in a member of a package passes over the helper module beside it."""
        own, ways = module.folders[0], self._loading.ways(top)[module]
        bases = {found.base for found in self._modules.imports[module] if found.location == helpers.location}
        if bases != {own} or any(own in path for path in ways.values()):
            return helpers
        on_path = (self._modules.at.get((*folder, helpers.path.stem)) for folder in sorted(ways))
        return next((other for other in on_path if other and other in self._existing), helpers)

    def _folder_for(self, module: Module, top: Location) -> Location:
        loading = self._loading
        inside = [folder for folder in module.folders if len(folder) >= len(top)]
        package, shared = loading.package_of(module), self._shared_package(loading.group[module][0])
        common = self._folder_with_plugins(loading.group[module][0])
        if common and not self._is_distributed(package):
            return max(common, top, key=len)
        is_for_plugins = package and loading.holds_plugins(package) and not self._is_distributed(package)
        if package and is_for_plugins and package[:-1] in inside:
            return package[:-1]  # The program's helper module would hide a second one on the path.
        if shared and shared[: len(top)] == top:
            return shared
        if package is None:
            for imported in loading.packages_imported_by(module):
                if self._is_distributed(imported) and imported[: len(top)] == top:
                    return imported
        tops = [folder for folder in inside if folder in loading.program_folders(module)]
        if package and (not tops or self._is_distributed(package)):
            return max(package, top, key=len)
        if tops:
            library = self._library_beside(tops[-1])
            return library if library and library[: len(top)] == top else tops[-1]
        return next((folder for folder in inside if folder in loading.all_program_folders), inside[0])

    @memoized
    def _folder_with_plugins(self, module: Module) -> Location | None:
        """One process holds one `fluid_compat`, so a program and all that it may load share theirs."""
        group = self._loading.group[module]
        if not any(map(self._modules.loads_plugins, group)):
            return None
        return next(folder for folder in module.folders if all(folder in other.folders for other in group))

    @memoized
    def _library_beside(self, program: Location) -> Location | None:
        """The one package of Paddle code that a program takes from outside its folder, if there is one."""
        own = (module for module in self._modules.all if program in module.folders)
        imported = {other for module in own for other in self._modules.imported[module]}
        outside = (m for m in imported if m.paddle_imports and program not in m.folders)
        packages = set(map(self._loading.package_of, outside))
        return packages.pop() if len(packages) == 1 else None

    def _is_distributed(self, package: Location | None) -> bool:
        return package is not None and not self._distributed_from.isdisjoint([package[:-1], package[:-2]])

    @memoized
    def _shared_package(self, module: Module) -> Location | None:
        """The one package that all of a program's Paddle code is in or imports, if there is one."""
        loading, group = self._loading, self._loading.group[module]
        users = [member for member in group if member.paddle_imports and member not in self._existing]
        packages = {package for user in users if (package := loading.package_of(user))}
        only = packages.pop() if len(packages) == 1 else None
        serves_all = all(loading.package_of(m) or only in loading.packages_imported_by(m) for m in users)
        return only if serves_all else None

    def _reach(self, module: Module, path: PurePath, top: Location) -> HelperHome:
        own, folder = module.folders[0], location_of(path.parent)
        if module in self._modules.imported_through_links:  # Only its real place is sure.
            return HelperHome(path, path_setup=(*_path_setup(module, folder),))
        ways = self._loading.ways(top)[module]
        on_path = frozenset.intersection(*ways.values())
        # An installed package is found though the folder of its source is not on the path.
        if folder in on_path and (folder == own or folder not in self._distributed_from):
            return HelperHome(path)
        for package in self._loading.packages_imported_by(module):
            if folder[: len(package)] == package:
                return HelperHome(path, ".".join(folder[len(package) - 1 :]))
        dots = "." * (1 + len(own) - len(folder))
        is_member = folder in module.folders and all(len(base) < len(folder) for base in ways if base != own)
        if is_member and own not in ways:
            return HelperHome(path, dots)
        if folder == own:
            return HelperHome(path, dots, is_also_top_level=True)
        if is_member and len(ways) > 1:
            return HelperHome(path, dots, True, (*_path_setup(module, folder),))
        package_around = self._loading.package_among([folder[:depth] for depth in range(len(folder), 0, -1)])
        is_for_plugins = folder == self._folder_with_plugins(self._loading.group[module][0])
        base = package_around[:-1] if package_around and not is_for_plugins else folder
        setup = () if base in on_path - self._distributed_from else (*_path_setup(module, base),)
        return HelperHome(path, ".".join(folder[len(base) :]) or None, path_setup=setup)


def _path_setup(module: Module, folder: Location) -> Iterator[str]:
    own = module.folders[0]
    common = next(above for above in module.folders if folder[: len(above)] == above)
    route = "/".join([*[".."] * (len(own) - len(common)), *folder[len(common) :]]) or "."
    literal = repr(route).replace("'", module.source.quote) if "'" not in route else repr(route)
    has_file = not module.is_notebook
    yield from ["import os", "import sys"] if has_file else ["import sys"]
    added = f"os.path.join({OWN_FOLDER}, {literal})" if has_file else literal
    yield f"sys.path.append({added})"
