"""Code whose callers are out of sight, and which of its functions build or run a graph."""

import ast
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import PurePath

from ..signatures import FLUID
from ..syntax.memo import memoized
from .call_graph import unit_of
from .modes import Mode
from .modules import Module
from .project import Project
from .values import UNKNOWN, Defined, Instance, Made

_EXECUTORS = {Made(f"{FLUID}.Executor"), Made(f"{FLUID}.ParallelExecutor")}
# These work on the default programs, which are others in dygraph.
_NEEDS_DEFAULT_PROGRAMS = re.compile(r".*\.(default_\w+_program|io\.(save|load)_\w+)")
_STARTS_OR_ENDS_GRAPH = re.compile(r".*\.(data|py_reader|append_backward|optimizer\.\w+)")


class Libraries:
    """`distributed_from` has the folders whose packages are built into a wheel or installed."""

    def __init__(self, project: Project, distributed_from: Collection[PurePath]) -> None:
        self._project = project
        self._modules = project.modules
        self._modes = project.modes
        self._distributed = {(".", *folder.parts) for folder in distributed_from}

    @cached_property
    def _loaded_with_package(self) -> set[Module]:
        tops = {top for module in self._modules.all if (top := self._modules.top_package(module))}
        return {module for top in tops for module in self._modules.closure(self._modules.at[top])}

    def is_open(self, module: Module) -> bool:
        """Whether code out of sight may import it. A project's own scripts beside a package say otherwise."""
        modes, top = self._modes, self._modules.top_package(module)
        if modes.is_library(module) or top is None:
            return modes.is_library(module)
        is_distributed = top[:-1] in self._distributed
        if module in modes.scripts and not self._modules.importers[module]:
            # Setting up a logger does not make it a program, and a demo under `__main__` can stay there.
            return is_distributed if module.main_guards else not modes.builds_on_import(module)
        if is_distributed:
            return True
        has_own_scripts = any(top not in script.folders for script in modes.scripts_loading(module))
        return module in self._loaded_with_package and not has_own_scripts

    def is_only_library(self, module: Module) -> bool:
        """Like `is_open`, but a script counts even if it names no fluid, as most for 2.0 to 2.4 do not."""
        top = self._modules.top_package(module)
        return (top is not None and top[:-1] in self._distributed) or module not in self._used_by_scripts

    @cached_property
    def _used_by_scripts(self) -> set[Module]:
        """A script inside a package is only a tool or a demo of it."""
        return {
            module
            for script in self._modes.scripts
            for module in self._modules.closure(script)
            if self._modules.top_package(module) not in script.folders
        }

    def serves_dygraph(self, module: Module) -> bool:
        """Whether it can be imported by a program that is not in static mode."""
        return self.is_open(module) or self._modes.shares_with_dygraph(module)

    def needs_static_mode(self, module: Module, function: ast.FunctionDef) -> bool:
        """Whether the function has to enter static mode itself, since its callers may not."""
        return function in self._graph_functions(self._modules.family[module])

    def graph_classes(self, module: Module) -> dict[ast.ClassDef, list[ast.ClassDef]]:
        """The classes that can be put into static mode whole, each with its subclasses in this module."""
        found: dict[ast.ClassDef, list[ast.ClassDef]] = {}
        classes = module.source.nodes(ast.ClassDef)
        bases = {node: self._project.call_graph.bases(Instance(module, node)) for node in classes}
        for node in sorted(classes, key=lambda node: node.lineno):
            kin = [other for other in classes if Instance(module, node) in bases[other]]
            is_served = any(node in served for served in found.values())
            if not is_served and self._work_on_a_graph(module, kin):
                found[node] = kin
        return found

    def _work_on_a_graph(self, module: Module, classes: list[ast.ClassDef]) -> bool:
        """Whether several of their methods do, and none is for dygraph."""
        methods = [node for owner in classes for node in owner.body if isinstance(node, ast.FunctionDef)]
        entries = {method for method in methods if self.needs_static_mode(module, method)}
        with_layers = [
            *self._modes.units_with(module, Mode.EITHER),
            *self._modes.units_with(module, Mode.LAYER),
        ]
        return (
            bool(entries)
            and len(entries | {method for method in methods if method in with_layers}) > 1
            and all(
                m.name != "__init_subclass__" and self._is_static_function(Defined(module, m))
                for m in methods
            )
        )

    @memoized
    def _graph_functions(self, family: Module) -> set[ast.AST]:
        """A function that only adds layers is handed variables, and so relies on its caller.

        So does a private one that is only called in sight.
        """
        call_graph, modules = self._project.call_graph, self._modules.near(family)
        drivers = {unit for module in modules for unit in self._drivers(module)}
        if not drivers:
            return set()
        starters = {
            Defined(m, unit) for m in modules for unit in self._units_naming(m, _STARTS_OR_ENDS_GRAPH)
        }
        layers = (Defined(m, unit) for m in modules for unit in self._modes.units_with(m, Mode.LAYER))
        pending = [*filter(self._is_static_function, {*drivers, *starters, *layers})]
        seen, found = set(pending), set[ast.AST]()
        for unit in pending:
            reached = call_graph.reached([unit])
            is_private = re.fullmatch(r"_\w*[^_]", getattr(unit.node, "name", ""))
            if call_graph.has_hidden_callers(unit.module, unit.node):
                is_entry = not (drivers.isdisjoint(reached) and starters.isdisjoint(reached))
            else:
                is_entry = not is_private and not drivers.isdisjoint(reached)
            if is_entry:
                found.add(unit.node)
                continue
            callers = set(self._callers(unit))
            pending += filter(self._is_static_function, callers - seen)
            seen |= callers
        return found

    def _callers(self, function: Defined) -> Iterator[Defined]:
        """The call graph goes by a method's name alone, so leave out the calls that show another object."""
        project = self._project
        owner = project.call_graph.class_around(function.module, function.node)
        relatives = project.call_graph.relatives(owner) if owner else []
        for module, call in project.call_graph.calls_of(function.node):
            receiver = call.func.value if owner and isinstance(call.func, ast.Attribute) else None
            objects = project.value(module, receiver) if receiver else UNKNOWN
            is_other = objects and all(isinstance(o, Instance) and o not in relatives for o in objects)
            if project.names.references(module) and not is_other:
                yield Defined(module, unit_of(module, call))

    def _units_naming(self, module: Module, apis: re.Pattern[str]) -> list[ast.AST]:
        return [
            unit_of(module, r.node) for r in self._project.names.references(module) if apis.fullmatch(r.api)
        ]

    def _drivers(self, module: Module) -> Iterator[Defined]:
        units = self._modes.units_with(module, Mode.DRIVER)
        units += [unit_of(module, call) for call in self.executor_runs(module)]
        if not self._modes.has_dygraph(module):
            units += self._units_naming(module, _NEEDS_DEFAULT_PROGRAMS)
        return (Defined(module, unit) for unit in units)

    def executor_runs(self, module: Module) -> Iterator[ast.Call]:
        for call in module.calls_by_name.get("run", ()):
            if isinstance(call.func, ast.Attribute) and (
                any(keyword.arg == "fetch_list" for keyword in call.keywords)
                or not _EXECUTORS.isdisjoint(self._project.value(module, call.func.value))
            ):
                yield call

    def _is_static_function(self, unit: Defined) -> bool:
        """False for what only dygraph runs, and for a function that goes by its caller's mode."""
        module, function = unit.module, unit.node
        if not isinstance(function, ast.FunctionDef) or self._modes.is_in_eager_block(module, function):
            return False
        calls = self._project.call_graph.calls_of(function)
        # The calls that bear a method's name may be those of another class.
        if (
            calls
            and not module.class_of(function)
            and all(self._modes.is_in_eager_block(*call) for call in calls)
        ):
            return False
        lines = range(function.lineno, (function.end_lineno or 0) + 1)
        inside = (r for r in self._project.names.references(module) if r.node.lineno in lines)
        apis = {r.api for r in inside if unit_of(module, r.node) is function}
        if any(api.endswith(("in_dygraph_mode", "dygraph.enabled")) for api in apis):
            return False
        return f"{FLUID}.dygraph.guard" in apis or function not in self._modes.units_with(
            module, Mode.DYGRAPH
        )
