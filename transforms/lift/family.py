"""Lifts one group of modules that imports tie together: all of its scripts, or none."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from ..analysis.modules import Module
from ..analysis.values import Defined
from ..compat.placement import HelperHome
from . import branches, library, loops, obstacles
from .builders import make_lazy, run_once
from .classes import ModelClass, entries, make_layer, model_classes
from .declared import check_together, declare_functions, with_children
from .drafts import DraftSet
from .driver import Driver
from .effects import Effects
from .graphs import Graph, Graphs
from .inputs import Inputs
from .models import Models
from .operations import INPUTS, Kind, kind_of
from .sublayers import NotDeclarable
from .survey import DEFINITIONS, HeldBack, NeedsRunner, Survey, loads, top_code
from .widths import Blueprint, Reader

_OF_A_GRAPH = (Kind.NEEDS_GRAPH, Kind.INPUT, Kind.LAYER, Kind.OPTIMIZER)


@dataclass
class Lifted:
    """`unused` are the builders that stay static where no script runs them."""

    texts: dict[PurePath, str]
    is_library: bool = False
    unused: Sequence[HeldBack] = ()
    doubts: Sequence[tuple[Module, ast.expr]] = ()
    saves: Sequence[tuple[Module, ast.Call]] = ()


class Family:
    def __init__(self, survey: Survey, homes: Mapping[PurePath, HelperHome], may_rename: bool) -> None:
        """`may_rename` is false where a builder can be looked up by a name that is out of sight."""
        self.survey, self.effects, self._may_rename = survey, Effects(survey), may_rename
        self.draft = DraftSet(survey, homes)

    def lift(self) -> Lifted:
        survey = self.survey
        drivers = [
            Driver(Graphs(survey, self.effects, module, scope)) for module, scope in self._driver_scopes()
        ]
        graph = self._reached_by(drivers, lambda own: own.statements)
        for driver in drivers:
            self._check(driver, graph)
        busy = {unit.node for unit in graph} | {f for d in drivers for f in (d.graphs.scope, *d.closures)}
        if survey.executors:
            self._check_the_rest(busy)
        rest = library.survey_library(survey, self.effects, busy)
        is_library = not drivers and not any(map(survey.is_script, survey.own_modules))
        models = [Models(driver, self.draft(driver.module)) for driver in drivers]
        plans = self._blueprints(models, rest, is_library)
        declare_functions(survey, self.draft, plans)
        classes = self._lift_builders(drivers, [*graph, *rest.units], rest, plans)
        layers = [found for found in classes if not found.needs_wrapper]
        for index, (driver, maker) in enumerate(zip(drivers, models, strict=True)):
            loops.rewrite(
                driver, self.draft, maker, maker.declared(plans[index]) if plans else maker.lazy(layers)
            )
        for module in dict.fromkeys(driver.module for driver in drivers):
            loops.take_items(survey, self.draft, module)
        doubts = self._wrap_library(rest, classes) if is_library and not plans else []
        self._leave_static_mode(bool(drivers) or (is_library and bool(rest.units)))
        saves = [(d.module, call) for d in drivers for call, found in d.checkpoints.items() if found.saves]
        return Lifted(self.draft.texts(), is_library, rest.held, doubts, saves)

    def _reached_by(self, drivers: list[Driver], part: Callable[[Graph], list[ast.stmt]]) -> list[Defined]:
        units = (u for d in drivers for u in self.survey.reached(d.module, part(d.graph)))
        return list(dict.fromkeys(units))

    def _lift_builders(
        self, drivers: list[Driver], units: list[Defined], rest: library.Library, plans: list[Blueprint]
    ) -> list[ModelClass]:
        """Every builder that has not become a class makes its sublayers on the first call."""
        survey = self.survey
        done: set[ast.AST | None] = {plan.function for plan in with_children(plans)}
        done |= {statement for driver in drivers for statement in driver.graph.statements}
        lazy = [unit for unit in dict.fromkeys(units) if unit.node not in done]
        in_models = {*self._reached_by(drivers, lambda own: own.model), *rest.units}
        for unit in lazy:
            make_lazy(survey, self.draft(unit.module), unit.node)
            if (
                unit in in_models
                and unit.module in survey.own_modules
                and survey.computes(unit.module, unit.node)
            ):
                run_once(self.effects, self.draft(unit.module), unit.node)
        classes = model_classes(survey, self.effects, {unit.node for unit in lazy})
        for found in classes:
            if not found.needs_wrapper:
                make_layer(survey, self.draft, found)
        return classes

    def _wrap_library(
        self, rest: library.Library, classes: list[ModelClass]
    ) -> list[tuple[Module, ast.expr]]:
        """Gives each remaining builder a Layer. Returns the conditions that its callers could upset."""
        starts = []
        for root in filter(library.is_function, rest.roots):
            if isinstance(root.node, ast.FunctionDef) and root.node.args.args:
                library.wrap_function(self.draft(root.module), root.node)
                starts.append(root)
        for found in classes:
            own = entries(self.survey, found)
            if not found.needs_wrapper:
                starts += own
            elif (
                own[0] in rest.roots
                and own[0].module is found.root.module
                and isinstance(own[0].node, ast.FunctionDef)
            ):
                library.wrap_class(self.draft(found.root.module), found.root.node, own[0].node)
                starts += own
        return list(
            dict.fromkeys(doubt for start in starts for doubt in branches.varying(self.survey, start))
        )

    def _driver_scopes(self) -> list[tuple[Module, ast.FunctionDef | ast.Module]]:
        """The functions and modules that declare inputs, in a group that has an executor."""
        survey = self.survey
        if not survey.executors:
            return []
        running = {unit.node for unit in survey.running}
        found: list[tuple[Module, ast.FunctionDef | ast.Module]] = []
        for module in survey.own_modules:
            for call in survey.calls(module, module.source.tree, *INPUTS):
                scope = module.function_of(call) or module.source.tree
                if isinstance(scope, ast.Module) or scope in running:
                    if not isinstance(scope, ast.FunctionDef | ast.Module):
                        raise HeldBack(module, call, "this input is declared in a lambda or a coroutine")
                    found.append((module, scope))
        return list(dict.fromkeys(found))

    def _check(self, driver: Driver, graph: list[Defined]) -> None:
        survey, module = self.survey, driver.module
        for node, api in survey.references(module, driver.graphs.scope):
            if api.startswith("paddle.fluid"):
                raise HeldBack(module, node, f"{api} has not been migrated yet")
            if api in ("importlib.import_module", "builtins.__import__"):
                raise HeldBack(
                    module, node, "a module that is imported by name may hold layers, and is out of sight"
                )
        if isinstance(driver.graphs.scope, ast.Module) and survey.modules.importers[module]:
            raise HeldBack(module, driver.graphs.declarations[0], "other modules import this graph")
        own, inputs = driver.graph, Inputs(survey, self.draft(module))
        shapes = [inputs.shape(item) or (None,) for item in own.inputs]
        open_axes = tuple({axis for shape in shapes for axis, size in enumerate(shape) if size is None})
        for unit in survey.reached(module, own.statements):
            obstacles.check(survey, unit, trains=driver.minimize is not None)
            self.effects.check_repeatable(unit, graph)
            if unit.module in survey.own_modules:
                branches.check_sizes(survey, unit, open_axes)
            if unit.module is module and isinstance(unit.node, ast.FunctionDef | ast.Lambda):
                self._check_closure(driver, unit, own.statements[0])

    def _check_closure(self, driver: Driver, unit: Defined, start: ast.stmt) -> None:
        """A builder now reads its globals on every step."""
        module = unit.module
        for name in loads(unit.node):
            outside = [b for b in module.scopes.reaching[name] if unit.node not in module.source.ancestors(b)]
            if unit.node in driver.closures:
                raise NeedsRunner("a builder takes a tensor from outside")
            if len(outside) > 1 and any(module.source.start(b) > module.source.start(start) for b in outside):
                raise HeldBack(
                    module, name, f"this builder reads `{name.id}`, which is changed after the graph is built"
                )

    def _check_the_rest(self, seen: set[ast.AST]) -> None:
        """Whatever else runs must not need a graph."""
        survey = self.survey
        for unit in survey.running:
            module = unit.module
            is_top = unit.node in module.source.tree.body and not isinstance(unit.node, DEFINITIONS)
            if module in survey.helper_modules or (module.source.tree if is_top else unit.node) in seen:
                continue
            for node, api in survey.references(module, unit.node):
                if kind_of(api) in _OF_A_GRAPH and api != "paddle.enable_static":
                    raise HeldBack(module, node, f"{api} is called away from the graph and its runs")

    def _blueprints(self, models: list[Models], rest: library.Library, is_library: bool) -> list[Blueprint]:
        """One for each driver, or for each builder of a library. None at all, if any width is in doubt."""
        reader = Reader(self.survey, self.effects)
        try:
            if not models:
                return (
                    library.blueprints(self.survey, reader, rest.roots)
                    if is_library and self._may_rename
                    else []
                )
            plans = [maker.blueprint(reader) for maker in models]
            check_together(self.survey, plans)
        except NotDeclarable:
            return []
        return plans

    def _leave_static_mode(self, is_all_eager: bool) -> None:
        for module in self.survey.own_modules:
            for call in self.survey.calls(module, module.source.tree, "paddle.enable_static"):
                statement = module.source.parents[call]
                builds = not self.survey.executors and any(
                    self.survey.own_kinds(module, s) - {Kind.HARMLESS}
                    for s in top_code(module)
                    if s is not statement
                )
                if builds or not is_all_eager or not isinstance(statement, ast.Expr):
                    raise HeldBack(
                        module, call, "this module works on a graph, and no script in this run executes one"
                    )
                self.draft(module).erase(statement)
