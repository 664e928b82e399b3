"""Which code builds a static graph and which runs as dygraph."""

import ast
from collections.abc import Mapping
from enum import Enum, auto
from functools import cached_property

from ..signatures import FLUID
from ..syntax.memo import memoized
from ..syntax.source import walk
from ..syntax.trees import DEFINITIONS
from .call_graph import CallGraph, unit_of
from .modules import Module, reachable
from .names import Names
from .source_version import SourceVersions, is_conditional
from .values import Defined
from .vocabulary import names_in


class Mode(Enum):
    """What the use of an API says about a program."""

    NEUTRAL = auto()  # Places, versions, initializers: nothing.
    EITHER = auto()  # It makes tensors, in a graph unless dygraph is on.
    LAYER = auto()  # It only works in a graph.
    DRIVER = auto()  # It starts or runs a graph, so its module is more than a library of layers.
    DYGRAPH = auto()


_GRAPH_ONLY = {Mode.LAYER, Mode.DRIVER}


def implied_mode(api: str) -> Mode:
    """The mode of an API whose rule states none. Only a layer is taken to need a graph."""
    if ".dygraph." in api or api.endswith(("_dygraph", "_imperative")):
        return Mode.DYGRAPH
    return Mode.EITHER if api.startswith(f"{FLUID}.layers") else Mode.NEUTRAL


class Modes:
    def __init__(
        self, names: Names, call_graph: CallGraph, versions: SourceVersions, stated: Mapping[str, Mode | None]
    ) -> None:
        self._versions = versions
        self._names = names
        self._modules = names.modules
        self._call_graph = call_graph
        self._stated = stated

    def _mode(self, api: str) -> Mode:
        return self._stated.get(api) or implied_mode(api)

    @memoized
    def _modes_by_unit(self, module: Module) -> dict[ast.AST, set[Mode]]:
        units: dict[ast.AST, set[Mode]] = {}
        for reference in self._names.references(module):
            mode, parent = self._mode(reference.api), module.source.parents[reference.node]
            is_check = isinstance(parent, ast.Call) and parent.func is not reference.node
            unit = unit_of(module, reference.node)
            # An alias or a default argument makes nothing when its module is imported.
            is_only_named = unit is module.source.tree and not isinstance(parent, ast.Call)
            is_idle = isinstance(parent, ast.ClassDef) or is_only_named or (is_check and mode in _GRAPH_ONLY)
            if mode is Mode.DYGRAPH or not is_idle:
                units.setdefault(unit, set()).add(mode)
        return units

    def units_with(self, module: Module, mode: Mode) -> list[ast.AST]:
        return [unit for unit, modes in self._modes_by_unit(module).items() if mode in modes]

    @memoized
    def _modes_in(self, module: Module) -> set[Mode]:
        return set().union(*self._modes_by_unit(module).values())

    def _modes_reached(self, starts: list[Defined]) -> set[Mode]:
        return set().union(
            *(self._modes_by_unit(u.module).get(u.node, ()) for u in self._call_graph.reached(starts))
        )

    def _run_of(self, script: Module) -> list[Defined]:
        imported = [Defined(module, module.source.tree) for module in self._modules.closure(script)]
        guards = [Defined(script, guard) for guard in script.main_guards]
        return [*imported, *guards, *self._call_graph.called_by_frameworks(script)]

    def may_run(self, module: Module, node: ast.AST) -> bool:
        """Whether a script reaches it, or none is in sight."""
        scripts, unit = self.scripts_loading(module), unit_of(module, node)
        return not scripts or any(unit in self._units_run_by(script) for script in scripts)

    @memoized
    def _units_run_by(self, script: Module) -> set[ast.AST]:
        return {unit.node for unit in self._call_graph.reached(self._run_of(script))}

    def sets_own_mode(self, module: Module) -> bool:
        return module in self._setting_own_mode

    @cached_property
    def _setting_own_mode(self) -> set[Module]:
        return {
            module
            for module in self._modules.all
            for node, name in self._names.paddle_names(module).items()
            if name == "paddle.enable_static" and (self._versions.shows_2(module) or _runs_on_2(module, node))
        }

    @cached_property
    def _written_for_2(self) -> set[Module]:
        return {module for module in self._modules.all if self._versions.of(module).is_2}

    @cached_property
    def scripts(self) -> list[Module]:
        """The modules that are run: they have a `__main__` block, or do something and nobody imports them."""
        return [
            module
            for module in self._modules.all
            if module.main_guards
            or (
                not self._modules.importers[module]
                and module.path.stem != "__init__"
                and _acts_on_import(module)
            )
        ]

    @cached_property
    def _programs(self) -> dict[Module, set[Mode]]:
        """For each script: DRIVER if it builds a graph, DYGRAPH if it runs eagerly, or both."""
        programs: dict[Module, set[Mode]] = {}
        for script in self.scripts:
            closure = self._modules.closure(script)
            present = set().union(*map(self._modes_in, closure)) - {Mode.NEUTRAL}
            if not present:
                continue
            # A library of static layers does not make its users eager by using some 2.x name.
            is_new = any(
                module is script or not self.has_layers(module)
                for module in self._written_for_2.intersection(closure)
            )
            if Mode.DYGRAPH not in present and not is_new:
                programs[script] = {Mode.DRIVER}
                continue
            if self._versions.shows_2(script) and not self._is_switched_over(script):
                programs[script] = {Mode.DYGRAPH}
                continue
            reached = self._modes_reached(self._run_of(script))
            builds = bool(reached & _GRAPH_ONLY) or any(map(self.sets_own_mode, closure))
            enters = self._enters_dygraph(script)
            if builds:
                programs[script] = {Mode.DRIVER, Mode.DYGRAPH} if enters else {Mode.DRIVER}
            elif enters or is_new or Mode.DRIVER not in present:
                # Otherwise it loads both kinds of code and visibly runs neither, so it shows nothing.
                programs[script] = {Mode.DYGRAPH}
        return programs

    def _is_switched_over(self, script: Module) -> bool:
        """A 2.x script starts in dygraph and stays there, whatever graphs its libraries build."""
        closure = self._modules.closure(script)
        return self.drives_graph(script) or any(map(self.sets_own_mode, closure))

    def _enters_dygraph(self, script: Module) -> bool:
        # A class statement alone, `class Net(Layer)`, runs nothing eagerly.
        return any(
            reference.api.endswith((".guard", ".enable_dygraph", ".enable_imperative"))
            and self._mode(reference.api) is Mode.DYGRAPH
            and unit_of(module, reference.node) in self._units_run_by(script)
            for module in self._modules.closure(script)
            for reference in self._names.references(module)
        )

    @cached_property
    def _loading_scripts(self) -> dict[Module, list[Module]]:
        scripts: dict[Module, list[Module]] = {module: [] for module in self._modules.all}
        for script in self._programs:
            for module in self._modules.closure(script):
                scripts[module].append(script)
        return scripts

    @cached_property
    def _run_as(self) -> dict[Module, list[set[Mode]]]:
        """For each module, the kinds of the programs that load it."""
        return {
            m: [self._programs[script] for script in scripts] for m, scripts in self._loading_scripts.items()
        }

    @memoized
    def companions(self, module: Module) -> tuple[Module, ...]:
        """The modules that can run in one process with this one."""
        return self._loaded_by(self._modules.family[module], *self._loading_scripts[module])

    @memoized
    def _loaded_by(self, family: Module, *scripts: Module) -> tuple[Module, ...]:
        loaded = {module for script in scripts for module in self._modules.closure(script)}
        return tuple(module for module in self._modules.near(family) if not loaded or module in loaded)

    @cached_property
    def _with_dygraph(self) -> set[Module]:
        return set(filter(self.has_dygraph, self._modules.all))

    def runs_with_dygraph(self, module: Module) -> bool:
        """Whether it or one of its companions has dygraph code."""
        return not self._with_dygraph.isdisjoint(self.companions(module))

    def may_be_static(self, module: Module) -> bool:
        programs = self._run_as[module]
        if programs:
            return any(Mode.DRIVER in kinds for kinds in programs)
        modes = self._modes_in(module)
        return bool(modes & _GRAPH_ONLY) or Mode.DYGRAPH not in modes

    @cached_property
    def _eager_out_of_sight(self) -> set[ast.AST]:
        """The units that dygraph code reaches, where its script visibly runs neither kind of code."""
        undecided = [script for script in self.scripts if script not in self._programs]
        loaded = reachable(undecided, self._modules.imported.__getitem__)
        starts = [
            Defined(module, function)
            for module in filter(self.has_dygraph, loaded)
            for function in module.source.nodes(ast.FunctionDef)
            if _GRAPH_ONLY.isdisjoint(self._modes_by_unit(module).get(function, ()))
        ]
        return {unit.node for unit in self._call_graph.reached(starts)}

    def may_be_eager(self, module: Module, node: ast.AST) -> bool:
        unit = unit_of(module, node)
        if not self._is_in_eager_program(module) and unit not in self._eager_out_of_sight:
            return self.has_dygraph(module) and self.is_in_eager_block(module, node)
        own = self._modes_by_unit(module).get(unit, ())
        return _GRAPH_ONLY.isdisjoint(own) or self.is_in_eager_block(module, node)

    @memoized
    def _is_in_eager_program(self, module: Module) -> bool:
        if programs := self._run_as[module]:
            return any(Mode.DYGRAPH in kinds for kinds in programs)
        return any(map(self.has_dygraph, [module, *self._modules.importers[module]]))

    def is_only_eager(self, module: Module, node: ast.AST) -> bool:
        if not self.may_be_eager(module, node):
            return False
        if not self.may_be_static(module) or self._is_under_guard(module, node):
            return True
        # A Layer can also be part of a graph, or build and run one itself.
        programs = self._run_as[module]
        return (
            self._is_in_layer(module, node)
            and (not programs or any(Mode.DYGRAPH in kinds for kinds in programs))
            and Mode.DRIVER not in self._modes_by_unit(module).get(unit_of(module, node), ())
        )

    def is_in_eager_block(self, module: Module, node: ast.AST) -> bool:
        return self._is_under_guard(module, node) or self._is_in_layer(module, node)

    def _is_under_guard(self, module: Module, node: ast.AST) -> bool:
        entered = module.source.contexts(node)
        return any(self._names.callee(module, call) == f"{FLUID}.dygraph.guard" for call in entered)

    def _is_in_layer(self, module: Module, node: ast.AST) -> bool:
        owner = self._call_graph.class_around(module, node)
        if owner is None or f"{FLUID}.dygraph.Layer" not in self._call_graph.outside_bases(owner):
            return False
        return not self._builds_graph(module, unit_of(module, node))

    def _builds_graph(self, module: Module, unit: ast.AST) -> bool:
        """A Layer can have a method that builds a program. Dygraph also had inputs, and layers such as fc."""

        def calls(name: str) -> bool:
            return any(unit_of(module, call) is unit for call in module.calls_by_name.get(name, ()))

        has_layers = Mode.LAYER in self._modes_by_unit(module).get(unit, ())
        return calls("program_guard") or (has_layers and calls("data"))

    def builds_on_import(self, module: Module) -> bool:
        modes = self._modes_reached([Defined(module, module.source.tree)])
        starts_static = Mode.DYGRAPH not in modes and not self._versions.of(module).is_2
        return bool(modes & _GRAPH_ONLY) or (Mode.EITHER in modes and starts_static)

    def shares_with_dygraph(self, module: Module) -> bool:
        """Whether a program that must never be put into static mode loads it."""
        return any(Mode.DRIVER not in kinds for kinds in self._run_as[module])

    def scripts_loading(self, module: Module) -> list[Module]:
        return self._loading_scripts[module]

    def static_scripts_loading(self, module: Module) -> list[Module]:
        return [script for script in self._loading_scripts[module] if Mode.DRIVER in self._programs[script]]

    def drives_graph(self, module: Module) -> bool:
        return Mode.DRIVER in self._modes_in(module)

    def is_library(self, module: Module) -> bool:
        """Whether no script in sight loads it."""
        return not self._run_as[module]

    def is_written_for_2(self, module: Module) -> bool:
        """A module that names no version of Paddle goes by those that it runs with."""
        if module in self._written_for_2:
            return True
        if not self._written_for_2 or self._names.references(module):
            return False
        return not self._written_for_2.isdisjoint(self.companions(module))

    def has_layers(self, module: Module) -> bool:
        return Mode.LAYER in self._modes_in(module)

    def has_graph_code(self, module: Module) -> bool:
        return bool(self._modes_in(module) & _GRAPH_ONLY) or self.sets_own_mode(module)

    def has_dygraph(self, module: Module) -> bool:
        return Mode.DYGRAPH in self._modes_in(module)


def _runs_on_2(module: Module, node: ast.AST) -> bool:
    """Whether each condition round it only asks which Paddle this is."""
    if not is_conditional(module, node):
        return True
    branches = (outer for outer in module.source.around(node, ast.If) if outer not in module.main_guards)
    return all(
        any(word in name.lower() for name in names_in(branch.test) for word in ("paddle", "version"))
        for branch in branches
    )


def _acts_on_import(module: Module) -> bool:
    return any(
        isinstance(node, ast.Call)
        for statement in module.source.tree.body
        if not isinstance(statement, DEFINITIONS)
        for node in walk(statement)
    )
