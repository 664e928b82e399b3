"""What a library takes from fluid only to pass it on stays there, for the callers that are out of sight."""

import ast
from collections.abc import Iterator

from ..analysis.modules import HELPER_MODULE
from ..analysis.names import External
from ..analysis.scopes import bound_name
from ..engine.rewrite import Rewrite
from ..signatures import FLUID, LATE, OLD
from .static_mode.library_mode import libraries_of

_INPUTS = {f"{FLUID}.data", f"{FLUID}.layers.data"}
_MOST_LISTED = 4


def exported(rewrite: Rewrite) -> Iterator[ast.alias]:
    """The imported names that are meant for callers. aliases.py keeps those in `__all__`."""
    module, names = rewrite.module, rewrite.project.names
    statements = [s for s in rewrite.source.nodes(ast.ImportFrom) if module.function_of(s) is None]
    origins = {alias: _origin(rewrite, alias) for statement in statements for alias in statement.names}
    legacy = [alias for alias, origin in origins.items() if origin and origin.name != FLUID]
    if not legacy or module in names.listed_exports or not names.modules.top_package(module):
        return
    if not libraries_of(rewrite).is_open(module):
        return
    used = {b for reference in names.references(module) for b in names.root_bindings(module, reference.node)}
    # In any other module, an import that nothing uses is only an oversight.
    only_passes_on = module.path.stem == "__init__" or all(
        isinstance(s, ast.Import | ast.ImportFrom | ast.Expr) for s in rewrite.source.tree.body
    )
    for alias in legacy:
        if alias.name == "*":
            is_exported = only_passes_on or (alias not in used and _is_handed_on(rewrite))
        else:
            is_exported = only_passes_on and alias not in used and not bound_name(alias).startswith("_")
        if is_exported:
            yield alias


def _is_handed_on(rewrite: Rewrite) -> bool:
    return any(other.path.stem == "__init__" for other in rewrite.project.modules.importers[rewrite.module])


def _origin(rewrite: Rewrite, alias: ast.alias) -> External | None:
    """What the name stands for, or for a star the module, if that is of 1.x."""
    symbols = rewrite.project.names.imported_by(rewrite.module, alias)
    return next((s for s in symbols if isinstance(s, External) and s.is_legacy), None)


def value_of(rewrite: Rewrite, api: str) -> str | None:
    """The dotted name of something that can stand wherever the API did."""
    rule = rewrite.rules.get(api)
    return rewrite.adapters.value_of(rule) if rule else LATE.successor(api)


def binding_line(rewrite: Rewrite, statement: ast.stmt, alias: ast.alias) -> str | None:
    """What takes the place of the import of a name that is exported."""
    origin = _origin(rewrite, alias)
    assert origin is not None
    if alias.name == "*" or origin.is_namespace:
        members = OLD.exports(origin.name) if alias.name == "*" else OLD.public_members(origin.name)
        if (value := _namespace(rewrite, statement, origin.name, members)) is None:
            return None
        spelled = rewrite.spell(statement, value)
        return (
            f"globals().update(vars({spelled}))" if alias.name == "*" else f"{bound_name(alias)} = {spelled}"
        )
    if (value := value_of(rewrite, origin.name)) is None:
        mark_lost(rewrite, statement, origin.name, [alias.name])
        return None
    spelled = rewrite.spell(statement, value)
    if origin.name in _INPUTS:
        spelled = f"{rewrite.spell(statement, f'{HELPER_MODULE}.starts_graph')}({spelled})"
    return f"{bound_name(alias)} = {spelled}"


def _namespace(rewrite: Rewrite, statement: ast.stmt, owner: str, members: list[str]) -> str | None:
    values, lost = {}, []
    documented = OLD.documented()
    for name in members:
        api = OLD.member(owner, name)
        if value := value_of(rewrite, api):
            values[name] = (
                f"starts_graph({value.removeprefix(f'{HELPER_MODULE}.')})" if api in _INPUTS else value
            )
        elif api in documented:
            lost.append(name)
    if lost or not values:
        mark_lost(rewrite, statement, owner, lost or ["its members"])
    label = owner.removeprefix("paddle.").replace(".", "_")
    return rewrite.adapters.namespace(label, values) if values else None


def mark_lost(rewrite: Rewrite, place: ast.AST, api: str, lost: list[str]) -> None:
    more = len(lost) - _MOST_LISTED
    listed = ", ".join(lost[:_MOST_LISTED]) + f" and {more} more" * (more > 0)
    message = (
        f"this module no longer re-exports {listed} ({api}), since 2.6 has nothing that takes the same "
        "calls. Define here what your users need."
    )
    rewrite.todo(place, message, api)
