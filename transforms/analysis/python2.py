"""Which modules ran on Python 2, though their syntax may also be valid Python 3."""

import ast
from collections.abc import Iterable, Iterator

from ..syntax.python2 import asks_for_python2
from .call_graph import unit_of
from .modules import Module, Modules

_BUILTINS = {"basestring", "execfile", "long", "raw_input", "reload", "unichr", "unicode", "xrange"}
_MODULES = {"ConfigParser", "Queue", "StringIO", "__builtin__", "cPickle", "cStringIO", "urllib2", "urlparse"}
_VERSION_TESTS = {"PY2", "PY3", "hasattr", "python_version", "version", "version_info"}
_FOR_BOTH = {"builtins", "future", "past", "six"}
_ONLY_IN_3 = (ast.JoinedStr, ast.AnnAssign, ast.Nonlocal, ast.YieldFrom, ast.NamedExpr, ast.AsyncFunctionDef)
_BRANCHES = (ast.If, ast.IfExp, ast.BoolOp, ast.Try)


def python2_modules(parsed: Iterable[Module]) -> list[Module]:
    """The modules of every program that only Python 2 could run, less those that a Python 3 program shares.

    One stray script must not decide for a whole project, since `/` would change its value.
    """
    everything = list(parsed)
    found = [
        module
        for module in everything
        if module.was_python2 or asks_for_python2(module.source.text) or _fails_on_python3(module)
    ]
    if not found:
        return []
    modules = Modules(everything)
    aware = {module for module in everything if module not in found and _knows_python3(module)}
    seen = set(found)
    for module in found:
        fresh = [other for other in modules.importers[module] if other not in seen and other not in aware]
        seen.update(fresh)
        found += fresh
    loaded = {other for module in found for other in modules.closure(module)}
    programs = (module for module in aware - loaded if seen.isdisjoint(modules.closure(module)))
    shared = {other for module in programs for other in modules.closure(module)}
    return [module for module in everything if module in loaded and module not in shared | aware]


def has_future(module: Module, feature: str) -> bool:
    statements = (s for s in module.source.nodes(ast.ImportFrom) if s.module == "__future__")
    return any(alias.name == feature for statement in statements for alias in statement.names)


def is_guarded(module: Module, node: ast.AST) -> bool:
    """Whether the author has provided for its absence, by a test of the version or a short `try`."""
    inner = node
    for parent in module.source.ancestors(node):
        if isinstance(parent, ast.If | ast.IfExp) and _tests_version(parent.test):
            return True
        if isinstance(parent, ast.Try) and parent.handlers and len(parent.body) <= 3:
            caught = {getattr(part, "id", "") for h in parent.handlers for part in ast.walk(h.type or h)}
            is_probe = all(isinstance(s, ast.Import | ast.ImportFrom) for s in parent.body)
            if inner not in parent.finalbody and (is_probe or caught & {"AttributeError", "NameError"}):
                return True
        inner = parent
    return False


def _tests_version(test: ast.expr) -> bool:
    words = (getattr(part, "attr", None) or getattr(part, "id", "") for part in ast.walk(test))
    return any(word in _VERSION_TESTS or "PY2" in word.upper() or "PY3" in word.upper() for word in words)


def _knows_python3(module: Module) -> bool:
    source = module.source
    if any(source.nodes(kind) for kind in _ONLY_IN_3) or any(a.annotation for a in source.nodes(ast.arg)):
        return True
    imported = {ast.unparse(statement).split()[1].partition(".")[0] for statement in module.import_statements}
    prints = (call for call in module.calls_by_name.get("print", ()) if call.keywords)
    return (
        bool(imported & _FOR_BOTH)
        or any(_tests_version(branch.test) for branch in source.nodes(ast.If))
        or (any(prints) and not has_future(module, "print_function"))
    )


def _fails_on_python3(module: Module) -> bool:
    """Whether something that only Python 2 had is sure to run when the module does."""
    certain = [node for node in _only_in_2(module) if _always_runs(module, node)]
    if not certain:
        return False
    functions = {s.name: s for s in module.source.tree.body if isinstance(s, ast.FunctionDef)}
    units: list[ast.AST] = [module.source.tree, *module.main_guards]
    for unit in units:
        for name, function in functions.items():
            calls = (c for c in module.calls_by_name.get(name, ()) if isinstance(c.func, ast.Name))
            if function not in units and any(
                unit_of(module, c) is unit and _always_runs(module, c) for c in calls
            ):
                units.append(function)
    return any(unit_of(module, node) in units for node in certain)


def _always_runs(module: Module, node: ast.AST) -> bool:
    return not any(
        isinstance(parent, _BRANCHES) and parent not in module.main_guards
        for parent in module.source.ancestors(node)
    )


def _only_in_2(module: Module) -> Iterator[ast.AST]:
    for statement in module.source.nodes(ast.Import):
        yield from (statement for alias in statement.names if alias.name in _MODULES)
    yield from (s for s in module.source.nodes(ast.ImportFrom) if s.module in _MODULES and not s.level)
    for name in _BUILTINS.intersection(module.calls_by_name):
        if not module.scopes.stars:
            callees = (call.func for call in module.calls_by_name[name])
            yield from (f for f in callees if isinstance(f, ast.Name) and not module.scopes.reaching.get(f))
    yield from module.calls_by_name.get("setdefaultencoding", ())
