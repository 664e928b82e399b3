"""An executor was given its place after the graph was built. A model needs its device before it is made."""

import ast

from ...syntax.binder import literal
from ...syntax.trees import bound_names, loads, read_names
from ..editor import BlockEditor
from ..operations import HELPER
from ..survey import NeedsRunner
from .driver import Driver


def choose_device(driver: Driver, editor: BlockEditor, before: ast.stmt) -> list[str]:
    """The lines that set the device, with the statements after `before` that they depend on."""
    survey, module, definition = driver.survey, driver.module, None
    given = survey.arguments(module, driver.executors[0], "place=None") if driver.executors else {}
    if not (place := given.get("place")):
        return []
    if len(bindings := module.bindings_of(place)) == 1:
        statement = module.source.parents[bindings[0]]
        if isinstance(statement, ast.Assign) and _device(driver, editor, statement.value):
            is_idle = all(map(driver.drops, module.scopes.uses[bindings[0]]))
            place, definition = statement.value, statement if is_idle else None
    text = _device(driver, editor, place) or f"{editor.spell(f'{HELPER}.device_of')}({ast.unparse(place)})"
    names = [name for name in loads(place) if not survey.api(module, name)]
    moved = _preparations(driver, names, before)
    for statement in moved:
        editor.take(statement)
    if definition:
        editor.erase(definition)
    return [*editor.twin().lines_of(moved), f"{editor.spell('paddle.set_device')}({text})"]


def _device(driver: Driver, editor: BlockEditor, place: ast.expr) -> str | None:
    api = driver.survey.called(driver.module, place)
    if isinstance(place, ast.IfExp):
        first, second = (_device(driver, editor, part) for part in (place.body, place.orelse))
        return first and second and f"{first} if {ast.unparse(place.test)} else {second}"
    if api == "paddle.CUDAPlace" and isinstance(place, ast.Call) and place.args:
        index = literal(place.args[0])
        return editor.quoted(f"gpu:{index}") if isinstance(index, int) else None
    return editor.quoted("cpu") if api == "paddle.CPUPlace" else None


def _preparations(driver: Driver, names: list[ast.Name], before: ast.stmt) -> list[ast.stmt]:
    module, graph, start = driver.module, driver.graph, driver.module.source.start
    found: set[ast.stmt] = set()
    for binding in (binding for name in names for binding in module.scopes.reaching[name]):
        holder = next((outer for outer in module.source.ancestors(binding) if outer in graph.body), None)
        if isinstance(holder, ast.stmt) and holder not in found and start(holder) > start(before):
            passed = [s for s in graph.body if start(before) <= start(s) < start(holder)]
            is_read = read_names(passed) & bound_names([holder])
            if is_read or graph.drives(holder) or graph.effects.acts(module, holder):
                raise NeedsRunner("the device is chosen too late for a model to be made on it")
            found.add(holder)
            names += loads(holder)
    return sorted(found, key=module.source.start)
