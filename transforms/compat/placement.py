"""Where `fluid_compat.py` goes so that a module's imports will find it, however that module is loaded."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from ..analysis.modules import Location, Module, Modules
from .helpers import MODULE


@dataclass(frozen=True)
class HelperHome:
    """`package` is the X of `from X import fluid_compat`, or None for a plain import."""

    path: PurePath
    package: str | None = None
    is_also_top_level: bool = False

    def import_lines(self, local_name: str) -> list[str]:
        name = self.path.stem if local_name == self.path.stem else f"{self.path.stem} as {local_name}"
        if self.package is None:
            return [f"import {name}"]
        if self.is_also_top_level:
            return ["if __package__:", f"    from . import {name}", "else:", f"    import {name}"]
        return [f"from {self.package} import {name}"]


class Placement:
    def __init__(self, modules: Modules, is_taken: Callable[[PurePath], bool]) -> None:
        self._modules = modules
        self._is_taken = is_taken

    @cached_property
    def _name(self) -> str:
        """A user's own fluid_compat.py anywhere could shadow ours, so ours gives way."""
        name = MODULE
        while any(self._is_taken(module.path) for module in self._modules.all if module.path.stem == name):
            name += "_"
        return name

    @cached_property
    def _bases(self) -> dict[Module, set[Location]]:
        """For each module, the folders on sys.path from which the project's imports reach it."""
        modules = self._modules
        bases: dict[Module, set[Location]] = {module: set() for module in modules.all}
        relative = []
        for imports in modules.imports.values():
            for found in imports:
                for target in modules.loaded_by(found):
                    if found.base:
                        bases[target].add(found.base)
                    else:
                        relative.append((found.importer, target))
        changed = True
        while changed:
            changed = False
            for importer, target in relative:
                changed |= not bases[importer] <= bases[target]
                bases[target] |= bases[importer]
        return bases

    @cached_property
    def _path_folders(self) -> set[Location]:
        return set().union(*self._bases.values())

    def home(self, module: Module, root: PurePath) -> HelperHome:
        """`root` is the folder that the run may write in."""
        folder, file = module.folders[0], f"{self._name}.py"
        bases = self._bases[module]
        is_relative = any(isinstance(s, ast.ImportFrom) and s.level for s in module.import_statements)
        is_member = is_relative or module.path.stem == "__init__" or bool(bases - {folder})
        is_member = is_member or bool(self._modules.importers[module] and not bases)
        is_top_level = (
            not is_relative
            and module.path.stem != "__init__"
            and (folder in bases or bool(module.main_guards))
        )
        if not is_member and (not self._modules.is_package(folder) or folder in self._path_folders):
            return HelperHome(PurePath(*folder, file))
        top = folder
        while (
            top[1:] != root.parts
            and top[:-1] not in self._path_folders
            and self._modules.is_package(top[:-1])
        ):
            top = top[:-1]
        if any(
            found.base == top[:-1] and found.location[: len(top)] == top
            for found in self._modules.imports[module]
        ):
            return HelperHome(PurePath(*top, file), top[-1])
        # Nothing shows how a module is loaded that nobody imports.
        if is_top_level or not is_member:
            return HelperHome(PurePath(*folder, file), ".", is_also_top_level=True)
        return HelperHome(PurePath(*top, file), "." * (1 + len(folder) - len(top)))
