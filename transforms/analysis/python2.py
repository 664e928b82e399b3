"""Which modules ran on Python 2, though their syntax may also be valid Python 3."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter

from ..syntax.python2 import asks_for_python2
from ..syntax.source import last_word, walk
from .call_graph import CallGraph, unit_of
from .modules import Module, Modules, reachable
from .names import Names
from .values import Defined

_BUILTINS = {"cmp", "execfile", "long", "raw_input", "reduce", "reload", "unichr", "unicode", "xrange"}
_DICT_METHODS = {"iteritems", "iterkeys", "itervalues"}
_MODULES = {"ConfigParser", "Queue", "StringIO", "__builtin__", "cPickle", "cStringIO", "urllib2", "urlparse"}
_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}
_VERSION_TESTS = {"hexversion", "python_version", "version_info"}
_FOR_BOTH = {"builtins", "future", "past", "six"}
_ONLY_IN_3 = (ast.JoinedStr, ast.AnnAssign, ast.Nonlocal, ast.YieldFrom, ast.NamedExpr, ast.AsyncFunctionDef)
_BRANCHES = (ast.If, ast.IfExp, ast.BoolOp, ast.Try)


def python2_modules(parsed: Iterable[Module]) -> list[Module]:
    """The modules of every program that only Python 2 could run, less those that a Python 3 program shares.

    One stray script must not decide for a whole project, since `/` would change its value.
    """
    everything = list(parsed)
    doomed = {module: units for module in everything if (units := _units_for_2(module, everything))}
    if not doomed and not any(m.was_python2 or asks_for_python2(m.source.text) for m in everything):
        return []
    modules = Modules(everything)
    failing = {*(m for m in everything if m.was_python2), *_failing_on_python3(modules, doomed)}
    found = [m for m in everything if m in failing or asks_for_python2(m.source.text)]
    newer = {module for module in everything if not module.was_python2 and has_python3_syntax(module)}

    def can_run_on_2(module: Module) -> bool:
        return module.was_python2 or newer.isdisjoint(modules.closure(module))

    # The shebang of a module that is imported, often a copy from elsewhere, does not choose the Python.
    found = [m for m in found if (m in failing or not modules.importers[m]) and can_run_on_2(m)]
    aware = {m for m in everything if m not in found and (not can_run_on_2(m) or _is_for_both(m))}
    # One that a run has migrated is converted already.
    aware.update(m for m in everything if any(other.is_helper_module for other in modules.imported[m]))

    def dependants(module: Module) -> Iterator[Module]:
        for other in set(modules.importers[module]) - aware:
            imports = (i for i in modules.imports[other] if module in modules.loaded_by(i))
            if not all(is_guarded(other, i.node) for i in imports):
                yield other

    only_2 = set(reachable(found, dependants))
    loaded = {other for module in only_2 for other in modules.closure(module)}
    programs = (module for module in aware - loaded if only_2.isdisjoint(modules.closure(module)))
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
            is_probe |= isinstance(node, ast.Import | ast.ImportFrom) and bool(caught & _IMPORT_ERRORS)
            if inner not in parent.finalbody and (is_probe or caught & {"AttributeError", "NameError"}):
                return True
        inner = parent
    return False


def _tests_version(test: ast.expr) -> bool:
    for part in walk(test):
        if not (word := last_word(part)):
            continue
        if word in _VERSION_TESTS or "PY2" in word.upper() or "PY3" in word.upper():
            return True
        if word == "version" and ast.unparse(part) == "sys.version":
            return True
    return False


def _looks_for(test: ast.expr, node: ast.AST) -> bool:
    """Whether it asks `hasattr` for this very name, or about the interpreter."""
    used = getattr(node, "func", node)
    for part in walk(test):
        match part:
            case ast.Call(func=ast.Name(id="hasattr"), args=[owner, ast.Constant(value=name)]):
                is_this = name == last_word(used)
                if is_this or ast.unparse(owner) in ("sys", "__builtins__"):
                    return True
    return False


def has_python3_syntax(module: Module) -> bool:
    source = module.source
    prints = (c for c in module.calls_by_name.get("print", ()) if c.keywords and type(c.func) is ast.Name)
    return (
        any(map(source.nodes, _ONLY_IN_3))
        or any(map(attrgetter("annotation"), source.nodes(ast.arg)))
        or any(map(attrgetter("returns"), source.nodes(ast.FunctionDef)))
        or (any(prints) and not has_future(module, "print_function"))
    )


def _is_for_both(module: Module) -> bool:
    branches = module.source.nodes(ast.If)
    return bool(module.imported_packages & _FOR_BOTH) or any(
        _tests_version(branch.test) for branch in branches
    )


def defines(modules: Iterable[Module], name: str) -> bool:
    return any(
        function.name == name for module in modules for function in module.source.nodes(ast.FunctionDef)
    )


def python2_units(module: Module, near: Sequence[Module]) -> set[ast.AST]:
    """The units that are sure to use what only Python 2 had, in a module that shows no other Python."""
    units = _units_for_2(module, near)
    return units if units and not _is_for_both(module) and not has_python3_syntax(module) else set()


def _units_for_2(module: Module, near: Sequence[Module]) -> set[ast.AST]:
    units = {unit_of(module, node) for node in _only_in_2(module, near) if _always_runs(module, node)}
    return units | {module.source.tree} if stars_in_functions(module) else units


def _failing_on_python3(modules: Modules, doomed: dict[Module, set[ast.AST]]) -> Iterator[Module]:
    """Those that are sure to run one of these units."""
    names = Names(modules)
    call_graph = CallGraph(names, modules.all)

    @cache
    def always_called(unit: Defined) -> list[Defined]:
        module, found = unit.module, []
        for call in call_graph.calls_in(unit):
            # Other methods are found by their name alone.
            if names.resolve(module, call.func) or last_word(getattr(call.func, "value", None)) == "self":
                targets = list(call_graph.called_functions(module, call))
                found += targets if len(targets) == 1 and _always_runs(module, call) else []
        # In code for both, `if PY3: return` can come first.
        return [target for target in found if target.module not in for_both]

    candidates = reachable(doomed, modules.importers.__getitem__)
    for_both = set(filter(_is_for_both, candidates))
    for module in candidates:
        starts = [Defined(module, unit) for unit in (module.source.tree, *module.main_guards)]
        if any(unit.node in doomed.get(unit.module, ()) for unit in reachable(starts, always_called)):
            yield module


def _always_runs(module: Module, node: ast.AST) -> bool:
    return not any(
        isinstance(parent, _BRANCHES) and parent not in module.main_guards
        for parent in module.source.ancestors(node)
    )


def _only_in_2(module: Module, near: Sequence[Module]) -> Iterator[ast.AST]:
    for name in _MODULES & module.imported_packages:
        if not any(name in other.location for other in near):
            yield from (s for s in module.source.nodes(ast.ImportFrom) if s.module == name and not s.level)
            yield from (s for s in module.source.nodes(ast.Import) if any(a.name == name for a in s.names))
    for name in _BUILTINS.intersection(module.calls_by_name):
        if not module.scopes.stars:
            callees = (call.func for call in module.calls_by_name[name])
            yield from (f for f in callees if isinstance(f, ast.Name) and not module.scopes.reaching.get(f))
    for name in _DICT_METHODS.intersection(module.calls_by_name):
        if not any("pandas" in other.imported_packages for other in near) and not defines(near, name):
            yield from (call for call in module.calls_by_name[name] if not call.args)
    yield from module.calls_by_name.get("setdefaultencoding", ())
    yield from prints_with_a_tail(module)
    yield from prints_to_files(module)


def stars_in_functions(module: Module) -> list[ast.ImportFrom]:
    stars = (s for s in module.source.nodes(ast.ImportFrom) if s.names[0].name == "*")
    return [statement for statement in stars if module.function_of(statement)]


def prints_with_a_tail(module: Module) -> list[ast.Call]:
    """The `print(text)` of statements such as `print(text).format(x)` and `print(text) % x`."""
    source = module.source
    return [
        call
        for call in module.calls_by_name.get("print", ())
        if isinstance(source.parents[call], ast.Attribute | ast.BinOp)
        and isinstance(call.func, ast.Name)
        and isinstance(statement := source.statement(call), ast.Expr)
        and source.start(statement) == source.start(call)
        and not has_future(module, "print_function")
    ]


def prints_to_files(module: Module) -> list[ast.BinOp]:
    """The `print >> file` of such statements, which Python 3 takes for a shift."""
    shifts = (node for node in module.source.nodes(ast.BinOp) if isinstance(node.op, ast.RShift))
    return [shift for shift in shifts if isinstance(shift.left, ast.Name) and shift.left.id == "print"]
