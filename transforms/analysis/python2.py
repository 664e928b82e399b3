"""Which modules ran on Python 2, though their syntax may also be valid Python 3."""

import ast
from collections.abc import Iterable, Iterator

from ..syntax.python2 import asks_for_python2
from ..syntax.source import last_word
from .call_graph import unit_of
from .modules import Module, Modules

_BUILTINS = {"basestring", "execfile", "long", "raw_input", "reload", "unichr", "unicode", "xrange"}
_MODULES = {"ConfigParser", "Queue", "StringIO", "__builtin__", "cPickle", "cStringIO", "urllib2", "urlparse"}
_VERSION_TESTS = {"hexversion", "python_version", "version_info"}
_FOR_BOTH = {"builtins", "future", "past", "six"}
_ONLY_IN_3 = (ast.JoinedStr, ast.AnnAssign, ast.Nonlocal, ast.YieldFrom, ast.NamedExpr, ast.AsyncFunctionDef)
_BRANCHES = (ast.If, ast.IfExp, ast.BoolOp, ast.Try)


def python2_modules(parsed: Iterable[Module]) -> list[Module]:
    """The modules of every program that only Python 2 could run, less those that a Python 3 program shares.

    One stray script must not decide for a whole project, since `/` would change its value.
    """
    everything = list(parsed)
    own_names = {part for module in everything for part in module.location}
    failing = {m for m in everything if m.was_python2 or _fails_on_python3(m, own_names)}
    found = [m for m in everything if m in failing or asks_for_python2(m.source.text)]
    if not found:
        return []
    modules = Modules(everything)
    newer = {module for module in everything if not module.was_python2 and _has_python3_syntax(module)}

    def can_run_on_2(module: Module) -> bool:
        return module.was_python2 or newer.isdisjoint(modules.closure(module))

    # The shebang of a module that is imported, often a copy from elsewhere, does not choose the Python.
    found = [m for m in found if (m in failing or not modules.importers[m]) and can_run_on_2(m)]
    aware = {m for m in everything if m not in found and (not can_run_on_2(m) or _is_for_both(m))}
    seen = set(found)
    for module in found:
        for other in modules.importers[module]:
            imports = (i for i in modules.imports[other] if module in modules.loaded_by(i))
            if (
                other not in seen
                and other not in aware
                and not all(is_guarded(other, i.node) for i in imports)
            ):
                seen.add(other)
                found.append(other)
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
        if isinstance(parent, ast.If | ast.IfExp) and (
            _tests_version(parent.test) or _looks_for(parent.test, node)
        ):
            return True
        if isinstance(parent, ast.Try) and parent.handlers and len(parent.body) <= 3:
            caught = {getattr(part, "id", "") for h in parent.handlers for part in ast.walk(h.type or h)}
            is_probe = all(isinstance(s, ast.Import | ast.ImportFrom) for s in parent.body)
            if inner not in parent.finalbody and (is_probe or caught & {"AttributeError", "NameError"}):
                return True
        inner = parent
    return False


def _tests_version(test: ast.expr) -> bool:
    for part in ast.walk(test):
        word = last_word(part)
        if word in _VERSION_TESTS or "PY2" in word.upper() or "PY3" in word.upper():
            return True
        if word == "version" and ast.unparse(part) == "sys.version":
            return True
    return False


def _looks_for(test: ast.expr, node: ast.AST) -> bool:
    """Whether it asks `hasattr` for this very name, or about the interpreter."""
    used = getattr(node, "func", node)
    for part in ast.walk(test):
        match part:
            case ast.Call(func=ast.Name(id="hasattr"), args=[owner, ast.Constant(value=name)]):
                is_this = name == last_word(used)
                if is_this or ast.unparse(owner) in ("sys", "__builtins__"):
                    return True
    return False


def _has_python3_syntax(module: Module) -> bool:
    source = module.source
    prints = (c for c in module.calls_by_name.get("print", ()) if c.keywords and type(c.func) is ast.Name)
    return (
        any(source.nodes(kind) for kind in _ONLY_IN_3)
        or any(argument.annotation for argument in source.nodes(ast.arg))
        or any(function.returns for function in source.nodes(ast.FunctionDef))
        or (any(prints) and not has_future(module, "print_function"))
    )


def _is_for_both(module: Module) -> bool:
    branches = module.source.nodes(ast.If)
    return bool(module.imported_packages & _FOR_BOTH) or any(
        _tests_version(branch.test) for branch in branches
    )


def _fails_on_python3(module: Module, own_names: set[str]) -> bool:
    """Whether something that only Python 2 had is sure to run when the module does."""
    certain = [node for node in _only_in_2(module, _MODULES - own_names) if _always_runs(module, node)]
    if not certain:
        return False
    functions = {s.name: s for s in module.source.tree.body if isinstance(s, ast.FunctionDef)}
    units: list[ast.AST] = [module.source.tree, *module.main_guards]
    # In code for both, `if PY3: return` can come first.
    for unit in () if _is_for_both(module) else units:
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


def _only_in_2(module: Module, gone: set[str]) -> Iterator[ast.AST]:
    for statement in module.source.nodes(ast.Import):
        yield from (statement for alias in statement.names if alias.name in gone)
    yield from (s for s in module.source.nodes(ast.ImportFrom) if s.module in gone and not s.level)
    for name in _BUILTINS.intersection(module.calls_by_name):
        if not module.scopes.stars:
            callees = (call.func for call in module.calls_by_name[name])
            yield from (f for f in callees if isinstance(f, ast.Name) and not module.scopes.reaching.get(f))
    yield from module.calls_by_name.get("setdefaultencoding", ())
