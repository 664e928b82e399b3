"""Functions that were handed an executor and programs are handed the steps and the model instead."""

import ast
from collections.abc import Callable

from ..analysis.call_graph import passed_for
from ..analysis.values import Defined
from .draft import Drafts
from .driver import Driver, is_erased, parameters_of
from .meanings import inputs_in
from .runs import Key, Need, Visit
from .survey import HeldBack


class Handing:
    """`named` gives the driver's own name for a step, the model or the optimizer."""

    def __init__(self, driver: Driver, drafts: Drafts, named: Callable[[Need], str]) -> None:
        self._driver, self._drafts, self._named = driver, drafts, named
        self._visits: dict[ast.AST, list[Visit]] = {}
        for visit in driver.visits:
            self._visits.setdefault(visit.scope, []).append(visit)
        # For each function, its new parameters: what each of its calls must give, then the name and a key.
        self._added: dict[ast.AST, dict[tuple[Need | None, ...], tuple[str, Key]]] = {}

    def name_at(self, call: ast.Call, what: object) -> str:
        """How the code at this call says what it needs."""
        key = call, what
        scope = next(scope for scope, visits in self._visits.items() if any(key in v.needs for v in visits))
        visits = self._visits[scope]
        needs, module = tuple(visit.needs.get(key) for visit in visits), visits[0].module
        if needs[0] is None or None in needs:
            raise HeldBack(module, call, "this call does different things for the programs that it is given")
        is_one = len(set(needs)) == 1
        if is_one and (
            scope is self._driver.graphs.scope or self._driver.graphs.scope in module.source.ancestors(scope)
        ):
            return self._named(needs[0])
        added = self._added.setdefault(scope, {})
        if needs not in added:
            taken = {getattr(n, "id", getattr(n, "arg", "")) for n in ast.walk(scope)} | {
                name for name, _ in added.values()
            }
            name = self._named(needs[0]) if is_one else "run_step"
            while name in taken:
                name += "_"
            added[needs] = name, key
        return added[needs][0]

    def _calls_of(self, function: ast.AST) -> dict[ast.Call, Visit]:
        return {
            call: v for v in self._driver.visits for call, inner in v.calls.items() if inner.scope is function
        }

    def finish(self) -> None:
        """Call it once every need has been asked for."""
        count = -1
        while count != (count := sum(map(len, self._added.values()))):
            for function, added in list(self._added.items()):
                for call in self._calls_of(function):
                    for _, key in list(added.values()):
                        self.name_at(call, key)
        for function, visits in self._visits.items():
            if isinstance(function, ast.FunctionDef) and function is not self._driver.graphs.scope:
                self._change(Defined(visits[0].module, function), visits)

    def _change(self, function: Defined, visits: list[Visit]) -> None:
        driver, module = self._driver, function.module
        gone = []
        for parameter in parameters_of(function):
            meanings = [visit.given.get(parameter) for visit in visits]
            goes = {is_erased(m) or (bool(inputs_in(m)) and not driver.keeps_inputs) for m in meanings}
            if len(goes) > 1:
                raise HeldBack(
                    module, function.node, f"`{parameter.arg}` is part of the graph in some calls only"
                )
            gone += [parameter] * goes.pop()
        added, calls = list(self._added.get(function.node, {}).values()), self._calls_of(function.node)
        if not gone and not added:
            return
        callers = driver.survey.call_graph
        if callers.has_hidden_callers(module, function.node) or any(
            c not in calls for _, c in callers.calls_of(function.node)
        ):
            raise HeldBack(
                module,
                function.node,
                "this function takes part in running the graph, and has other callers too",
            )
        assert isinstance(function.node, ast.FunctionDef)
        self._drafts(module).change_signature(function.node, gone, [name for name, _ in added])
        for call, visit in calls.items():
            passed = [value for parameter in gone if (value := passed_for(module, parameter, call))]
            self._drafts(visit.module).rewrite_call(
                call, first=[self.name_at(call, key) for _, key in added], without=passed
            )
