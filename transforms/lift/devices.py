"""An executor was given its place after the graph was built. A model needs its device before it is made."""

import ast

from ..analysis.modules import Module
from ..syntax.binder import literal
from .draft import Draft
from .driver import Driver
from .operations import HELPER, PARALLEL_EXECUTOR
from .survey import HeldBack, loads, stores


def choose_device(driver: Driver, draft: Draft, before: ast.stmt) -> list[str]:
    """The lines that set the device, with the statements after `before` that they depend on."""
    survey = driver.survey
    plain = [
        (module, call)
        for module, call in driver.executors
        if survey.called(module, call) != PARALLEL_EXECUTOR
    ]
    if not plain or (place := survey.arguments(*plain[0], "place=None").get("place")) is None:
        return []
    module, definition = plain[0][0], None
    if isinstance(place, ast.Name) and len(bindings := module.scopes.reaching[place]) == 1:
        statement = module.source.parents[bindings[0]]
        if isinstance(statement, ast.Assign) and _device(driver, draft, module, statement.value):
            is_idle = all(driver.drops(module, use) for use in module.scopes.uses[bindings[0]])
            place, definition = statement.value, statement if is_idle and module is driver.module else None
    text = (
        _device(driver, draft, module, place) or f"{draft.spell(f'{HELPER}.device_of')}({ast.unparse(place)})"
    )
    names = [name for name in loads(place) if not survey.api(module, name)]
    scopes = (driver.module.scopes.module, driver.module.scopes.by_node[driver.graphs.scope])
    if any(module.scopes.scope_of[b] not in scopes for name in names for b in module.scopes.reaching[name]):
        raise HeldBack(
            module, plain[0][1], "the device is chosen away from the graph, and a model needs it first"
        )
    moved = _preparations(driver, names, before)
    for statement in moved:
        draft.take(statement)
    if definition:
        draft.erase(definition)
    return [*draft.twin().lines_of(moved), f"{draft.spell('paddle.set_device')}({text})"]


def _device(driver: Driver, draft: Draft, module: Module, place: ast.expr) -> str | None:
    api = driver.survey.called(module, place)
    if isinstance(place, ast.IfExp):
        first, second = (_device(driver, draft, module, part) for part in (place.body, place.orelse))
        return first and second and f"{first} if {ast.unparse(place.test)} else {second}"
    if api == "paddle.CUDAPlace" and isinstance(place, ast.Call) and place.args:
        index = literal(place.args[0])
        return draft.quoted(f"gpu:{index}") if isinstance(index, int) else None
    return draft.quoted("cpu") if api == "paddle.CPUPlace" else None


def _preparations(driver: Driver, names: list[ast.Name], before: ast.stmt) -> list[ast.stmt]:
    module, graphs = driver.module, driver.graphs
    found: set[ast.stmt] = set()
    for name in names:
        for binding in module.scopes.reaching[name]:
            holder = next((a for a in module.source.ancestors(binding) if a in graphs.body), None)
            if (
                isinstance(holder, ast.stmt)
                and holder not in found
                and module.source.start(holder) > module.source.start(before)
            ):
                bound = {n.id for n in stores(holder)}
                passed = [
                    s
                    for s in graphs.body
                    if module.source.start(before) <= module.source.start(s) < module.source.start(holder)
                ]
                is_read = any(n.id in bound for statement in passed for n in loads(statement))
                if is_read or graphs.drives(holder) or graphs.effects.acts(module, holder):
                    raise HeldBack(
                        module, holder, "the device is chosen too late for a model to be made on it"
                    )
                found.add(holder)
                names += loads(holder)
    return sorted(found, key=module.source.start)
