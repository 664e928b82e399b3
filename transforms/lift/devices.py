"""An executor was given its place after the graph was built. A model needs its device before it is made."""

import ast

from ..syntax.binder import literal
from .draft import Draft
from .driver import Driver
from .operations import HELPER
from .survey import NeedsRunner, loads, stores


def choose_device(driver: Driver, draft: Draft, before: ast.stmt) -> list[str]:
    """The lines that set the device, with the statements after `before` that they depend on."""
    survey, module, definition = driver.survey, driver.module, None
    if not driver.executors or not (
        place := survey.arguments(module, driver.executors[0], "place=None").get("place")
    ):
        return []
    if isinstance(place, ast.Name) and len(bindings := module.scopes.reaching[place]) == 1:
        statement = module.source.parents[bindings[0]]
        if isinstance(statement, ast.Assign) and _device(driver, draft, statement.value):
            is_idle = all(map(driver.drops, module.scopes.uses[bindings[0]]))
            place, definition = statement.value, statement if is_idle else None
    text = _device(driver, draft, place) or f"{draft.spell(f'{HELPER}.device_of')}({ast.unparse(place)})"
    names = [name for name in loads(place) if not survey.api(module, name)]
    moved = _preparations(driver, names, before)
    for statement in moved:
        draft.take(statement)
    if definition:
        draft.erase(definition)
    return [*draft.twin().lines_of(moved), f"{draft.spell('paddle.set_device')}({text})"]


def _device(driver: Driver, draft: Draft, place: ast.expr) -> str | None:
    api = driver.survey.called(driver.module, place)
    if isinstance(place, ast.IfExp):
        first, second = (_device(driver, draft, part) for part in (place.body, place.orelse))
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
                    raise NeedsRunner("the device is chosen too late for a model to be made on it")
                found.add(holder)
                names += loads(holder)
    return sorted(found, key=module.source.start)
