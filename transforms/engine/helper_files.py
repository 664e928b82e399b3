"""The helper modules of a run: each with what its users call, in the current version."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

from ..analysis.modules import Module, is_helper_module
from ..analysis.names import External
from ..analysis.scopes import bound_name
from ..compat.helper_module import HelperModule
from ..syntax.source import parse
from .adapters import Adapters
from .files import File, Outcome
from .findings import Finding
from .rewrite import Rewrite
from .table import RuleTable

_OUTDATED = (
    "`{}` takes different arguments from the current helper of that name, which newly migrated code needs. "
    "Rename it here and in its older callers, and run paddle-migrate again."
)
_UNKNOWN = "`{}` is not in {}, and this release cannot write it. Restore that file."


def add_helper_modules(
    rewrites: Sequence[Rewrite], files: Sequence[File], rules: RuleTable, adapters: Adapters, outcome: Outcome
) -> None:
    existing = {file.path: file for file in files if is_helper_module(file.path, file.text)}
    earlier = {rewrite.module: _already_called(rewrite) for rewrite in rewrites}
    users = [rewrite for rewrite in rewrites if rewrite.namespace.helpers or earlier[rewrite.module]]
    wanted: dict[PurePath, set[str]] = {path: set() for path, file in existing.items() if file.root}
    for user in users:
        wanted.setdefault(user.helper_home.path, set()).update(user.namespace.helpers, earlier[user.module])
    present = {path: _defined_in(file.text) for path, file in existing.items()}
    for paths in _copies_that_meet(users, existing):
        names = set().union(*(wanted.get(path, ()) for path in paths), *(present.get(p, ()) for p in paths))
        for path in paths:
            wanted.setdefault(path, set()).update(name for name in names if not name.startswith("_"))
    modules = {}
    for path, names in wanted.items():
        _write_adapters(names.union(present.get(path, ())), rules, adapters)
        before = existing[path].text if path in existing else None
        modules[path] = HelperModule(before, adapters.helpers)
        if (text := modules[path].text(names)) != before:
            outcome.texts[path] = text
    for user in users:
        path, module = user.helper_home.path, modules[user.helper_home.path]
        for name in module.conflicts(user.namespace.helpers):
            line = module.present[name].node.lineno
            outcome.findings.append(Finding("todo", path, line, _OUTDATED.format(name), original_line=line))
        for name, node in earlier[user.module].items():
            if name not in present.get(path, ()) and name not in adapters.helpers:
                line, message = user.editor.new_line_of(node), _UNKNOWN.format(name, path.name)
                outcome.findings.append(Finding("todo", user.module.path, line, message, None, node.lineno))


def _defined_in(text: str) -> set[str]:
    return set(HelperModule(text, {}).present) | {
        bound_name(alias)
        for statement in parse(text).body
        if isinstance(statement, ast.Import | ast.ImportFrom)
        for alias in statement.names
    }


def _already_called(rewrite: Rewrite) -> dict[str, ast.Attribute]:
    """The helpers that an earlier run made it use."""
    source, stem = rewrite.source, rewrite.helper_home.path.stem
    aliases = [alias for alias in source.nodes(ast.alias) if alias.name == stem]
    symbols = (s for alias in aliases for s in rewrite.project.names.of_binding(rewrite.module, alias))
    if not aliases or any(isinstance(symbol, External) and symbol.name != stem for symbol in symbols):
        return {}
    uses = (source.parents[use] for alias in aliases for use in rewrite.module.scopes.uses.get(alias, ()))
    return {use.attr: use for use in uses if isinstance(use, ast.Attribute) and not use.attr.startswith("__")}


def _copies_that_meet(users: Sequence[Rewrite], existing: Mapping[PurePath, File]) -> list[set[PurePath]]:
    """A plain import finds one copy for a whole program, so the copies that it can confuse hold the same."""
    families: dict[Module, set[PurePath]] = {}
    for user in (user for user in users if user.namespace.helpers and user.helper_home.may_be_top_level):
        modules = user.project.modules
        if (family := modules.family[user.module]) not in families:
            folders = {found.base for member in modules.near(family) for found in modules.imports[member]}
            families[family] = {p for p in existing if (".", *p.parent.parts) in folders}
        families[family].add(user.helper_home.path)
    return [paths for paths in families.values() if len(paths) > 1]


def _write_adapters(names: Iterable[str], rules: RuleTable, adapters: Adapters) -> None:
    """An adapter exists only once it has been asked for. It is named after its API."""
    if unknown := set(names) - adapters.helpers.keys():
        for api, rule in rules.items():
            *_, owner, name = api.split(".")
            if name in unknown or f"{owner}_{name}" in unknown:
                adapters.value_of(rule)
