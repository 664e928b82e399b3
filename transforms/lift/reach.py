"""Which of a group's functions a piece of code can run, also through objects, tables and registries."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse
from pathlib import PurePath

from ..analysis.call_graph import CallGraph
from ..analysis.modules import Module, Modules, reachable
from ..analysis.names import Definition, External, Names, Package
from ..analysis.values import UNKNOWN, Defined, Instance
from ..syntax.binder import NOT_LITERAL, literal
from ..syntax.memo import memoized
from ..syntax.source import children, last_word
from ..syntax.trees import DEFINITIONS, parts_of
from .inference import LiftInference, maker_of, result_of
from .operations import HELPER, IS_STATIC, STAND_INS, kind_of

_NAMES = (ast.Name, ast.Attribute)
_TABLES = (ast.Dict, ast.Lambda, ast.Attribute, ast.List, ast.Tuple)
_BUILT_IN = {*dir(str), *dir(list), *dir(dict), *dir(set), "astype", "reshape", "numpy", "write"}
_TABLE_OF_LAYERS = re.compile(r"activations|layers_[0-9a-f]{4}")  # What `getattr(layers, name)` searches
_ASKS_FOR_MODE = re.compile("in_dynamic_mode|in_old_graph")


class Reach:
    def __init__(self, modules: Iterable[Module], links: Mapping[PurePath, PurePath]) -> None:
        self.modules = Modules(modules, links)
        self.helper_modules = [m for m in self.modules.all if m.is_helper_module]
        self.own_modules = [m for m in self.modules.all if m not in self.helper_modules]
        self.names = Names(self.modules)
        self.call_graph = CallGraph(self.names, self.modules.all)
        self.value = LiftInference(self.names, self.call_graph, result_of).value
        self._callables: dict[Defined, None] = {}

    def api(self, module: Module, node: ast.AST) -> str:
        """The dotted name of something from outside or from the helper module, else an empty string."""
        symbol = self.names.resolve(module, node) if isinstance(node, _NAMES) else None
        if isinstance(symbol, Definition) and symbol.module in self.helper_modules:
            is_top = symbol.module.source.parents[symbol.binding] is symbol.module.source.tree
            name = getattr(symbol.binding, "name", "") or last_word(symbol.binding)
            return f"{HELPER}.{name}" if is_top or _TABLE_OF_LAYERS.fullmatch(name) else ""
        return symbol.name if isinstance(symbol, External) else ""

    def called(self, module: Module, node: ast.AST | None) -> str:
        """In code that an earlier run left for both modes, it is the static choice."""
        if not isinstance(node, ast.Call):
            return ""
        is_choice = isinstance(node.func, ast.IfExp) and self.called(module, node.func.test) == IS_STATIC
        return self.api(module, node.func.body if is_choice else node.func)  # type: ignore[attr-defined]

    @memoized
    def top_code(self, module: Module) -> list[ast.stmt]:
        """What runs on import. A table of functions only names them."""
        statements = [s for s in module.source.tree.body if not isinstance(s, DEFINITIONS)]
        return [s for s in statements if not isinstance(s, ast.Assign) or _calls_at_once(module, s)]

    def may_call(self, module: Module, call: ast.Call) -> list[Defined]:
        """Its `callees`, or for an object that is out of sight any `__call__`."""
        return [*self.callees(module, call), *(self._callables if self._is_unknown(module, call) else ())]

    @memoized
    def callees(self, module: Module, call: ast.Call) -> list[Defined]:
        """The project's functions that a call is known to run."""
        found: list[Defined] = []
        if isinstance(call.func, ast.Attribute) and not self.names.candidates(module, call.func):
            found, word = self._methods(module, call.func), call.func.attr
            if not found and word in _BUILT_IN and not any(word in m.stored_fields for m in self.own_modules):
                return []  # Inferring the receiver of each `append` would take long, and show nothing.
        is_settled = found or self.called(module, call).startswith("paddle.")
        for atom in () if is_settled else self.value(module, call.func):
            if isinstance(atom, Instance):
                found += self.methods_of(atom, "__call__") + self._overrides(atom)
            elif isinstance(atom, Defined) and isinstance(atom.node, ast.ClassDef):
                found += self.methods_of(Instance(atom.module, atom.node), "__init__", subclasses=False)[:1]
            elif isinstance(atom, Defined):
                found.append(atom)
        return sorted(set(found), key=lambda f: (f.module.path, f.module.source.start(f.node)))

    @memoized
    def methods(self, owner: Instance, subclasses: bool) -> list[tuple[Module, ast.FunctionDef]]:
        classes = self.call_graph.relatives(owner) if subclasses else self.call_graph.bases(owner)
        return [(c.module, node) for c in classes for node in c.node.body if type(node) is ast.FunctionDef]

    def methods_of(self, owner: Instance, name: str, subclasses: bool = True) -> list[Defined]:
        return [Defined(module, f) for module, f in self.methods(owner, subclasses) if f.name == name]

    def _overrides(self, owner: Instance) -> list[Defined]:
        """The methods of a cell or a decoder, which the helpers call."""
        bases = [*map(maker_of, self.call_graph.bases(owner)), *self.call_graph.outside_bases(owner)]
        is_stepped = any(re.search("(RNNCell|Decoder|DecodeHelper)$", base or "") for base in bases[1:])
        return [Defined(*method) for method in self.methods(owner, False)] if is_stepped else []

    def _methods(self, module: Module, node: ast.Attribute) -> list[Defined]:
        if getattr(getattr(node.value, "func", None), "id", None) == "super":
            return self.call_graph.targets(module, node)
        methods_named = self.call_graph.methods_named
        named = [m for m in methods_named(module, node.attr) if m.module not in self.helper_modules]
        if not named and not any(methods_named(m, node.attr) for m in self.helper_modules):
            return []
        receivers = self.value(module, node.value)
        if receivers & UNKNOWN or not receivers:
            return [] if node.attr.startswith("__") or module in self.helper_modules else named
        defined = (atom for atom in receivers if isinstance(atom, Instance | Defined))
        classes = [Instance(a.module, a.node) for a in defined if isinstance(a.node, ast.ClassDef)]
        return [method for owner in classes for method in self.methods_of(owner, node.attr)]

    def mentioned(self, module: Module, root: ast.AST) -> list[Defined]:
        """The functions that this code calls or hands on, and the tables that may hold more of them."""
        named, calls_unknown = self._named_in(module, root)
        return named + list(self._callables) if calls_unknown else named

    def mentioned_by(self, unit: Defined) -> list[Defined]:
        return self.mentioned(unit.module, unit.node)

    @memoized
    def _named_in(self, module: Module, root: ast.AST) -> tuple[list[Defined], bool]:
        found, calls_unknown, pending = list[Defined](), False, [root]
        for node in pending:
            if type(node) is ast.FunctionDef and node is not root:  # Read once, also as part of a class
                named, is_unknown = self._named_in(module, node)
                found, calls_unknown = found + named, calls_unknown or is_unknown
                continue
            pending += children(node)
            if type(node) is ast.Call:
                found += self._called_by(module, node)
                calls_unknown = calls_unknown or self._is_unknown(module, node)
            elif isinstance(node, _NAMES) and type(node.ctx) is ast.Load:
                found += self.named_by(module, node)
        return [unit for unit in dict.fromkeys(found) if unit.node is not root], calls_unknown

    def _called_by(self, module: Module, call: ast.Call) -> Iterable[Defined]:
        if (api := self.called(module, call)) in ("builtins.eval", "builtins.globals"):
            return self._everything(module)
        if api in (f"{HELPER}.rnn", f"{HELPER}.dynamic_decode"):
            classes = (Instance(m, node) for m in self.own_modules for node in m.source.nodes(ast.ClassDef))
            return [method for owner in classes for method in self._overrides(owner)]
        if api == "builtins.getattr" and len(call.args) > 1:
            return self._looked_up(module, call.args[0], literal(call.args[1]))
        return () if api else filterfalse(self._is_opaque, self.callees(module, call))

    def named_by(self, module: Module, node: ast.Name | ast.Attribute) -> Iterator[Defined]:
        symbols = self.names.candidates(module, node)
        if not symbols and isinstance(node, ast.Attribute):
            yield from self._methods(module, node)
        for symbol in symbols:
            parent = module.source.parents[node]
            if isinstance(symbol, Definition):
                yield from self._behind(symbol)
            elif isinstance(symbol, Package) and getattr(parent, "attr", "__dict__") == "__dict__":
                is_only_listed = self.called(module, parent) in ("builtins.dir", "builtins.hasattr")
                if not is_only_listed and (package := self.modules.at.get(symbol.location)):
                    yield from self._everything(package)

    def _looked_up(self, module: Module, owner: ast.expr, name: object) -> Iterator[Defined]:
        """The methods that `getattr` can give."""
        for atom in self.value(module, owner):
            if isinstance(atom, Instance) and atom.module in self.own_modules:
                yield from (Defined(*m) for m in self.methods(atom, True) if name in (m[1].name, NOT_LITERAL))

    def _behind(self, symbol: Definition) -> Iterator[Defined]:
        module, node = symbol.module, symbol.binding
        statement = module.source.parents[node]
        if self._is_opaque(Defined(module, node)):
            return
        is_helper_class = isinstance(node, ast.ClassDef) and module in self.helper_modules
        if isinstance(node, ast.FunctionDef) or is_helper_class:
            yield Defined(module, node)
        elif isinstance(node, ast.ClassDef):
            yield from self.methods_of(Instance(module, node), "__init__", subclasses=False)
        elif isinstance(statement, ast.Assign) and module.source.parents[statement] is module.source.tree:
            is_table = self.called(module, statement.value) in ("functools.partial", "types.SimpleNamespace")
            if is_table or isinstance(statement.value, _TABLES):
                yield Defined(module, statement.value)

    def _is_opaque(self, unit: Defined) -> bool:
        """Helpers that the lifter knows by name, and those that ask for the mode themselves."""
        if unit.module not in self.helper_modules or not (name := getattr(unit.node, "name", "")):
            return False
        is_known = kind_of(f"{HELPER}.{name}") is not None or name.startswith("lazy_") or name in STAND_INS
        return is_known or bool(_ASKS_FOR_MODE.search(unit.module.source.segment(unit.node)))

    def _is_unknown(self, module: Module, call: ast.Call) -> bool:
        """Whether it calls an object, and the source does not show which."""
        is_method = isinstance(call.func, ast.Attribute) and getattr(call.func.value, "id", "") != "self"
        if is_method or module in self.helper_modules or self.called(module, call):
            return False
        named = self.named_by(module, call.func) if isinstance(call.func, ast.Name) else ()
        if any(self.called(unit.module, unit.node) == "functools.partial" for unit in named):
            return False
        return not self.callees(module, call) and bool(self.value(module, call.func) & UNKNOWN)

    def _find_callables(self, has_driver: bool) -> None:
        """Such a call can mean what is in a registry, or the `__call__` of any class that the code names."""
        top = [Definition(module, node) for module in self.own_modules for node in module.source.tree.body]
        self._callables = {unit: None for s in top if self._is_registered(s) for unit in self._behind(s)}
        if not any(f.name == "__call__" for m in self.own_modules for f in m.source.nodes(ast.FunctionDef)):
            return
        code = [(m, self.top_code(m) if has_driver else m.source.tree.body) for m in self.own_modules]
        starts = [Defined(module, root) for module, roots in code for root in roots]
        count = -1
        while count != (count := len(self._callables)):
            for unit in reachable(starts, self.mentioned_by):
                self._callables |= dict.fromkeys(self._callables_named_in(unit))

    def _is_registered(self, symbol: Definition) -> bool:
        """Whether a decorator of the project puts it in a table."""
        decorating = self.reached(symbol.module, getattr(symbol.binding, "decorator_list", ()))
        own = (unit.node for unit in decorating if unit.module in self.own_modules)
        return any(type(entry.ctx) is ast.Store for node in own for entry in parts_of(node, ast.Subscript))

    @memoized
    def _callables_named_in(self, unit: Defined) -> list[Defined]:
        nodes = parts_of(unit.node, ast.Name, ast.Attribute)
        symbols = (s for n in nodes for s in self.names.candidates(unit.module, n) if type(s) is Definition)
        classes = (Instance(s.module, s.binding) for s in symbols if type(s.binding) is ast.ClassDef)
        own = (owner for owner in classes if owner.module not in self.helper_modules)
        return [method for owner in own for method in self.methods_of(owner, "__call__", subclasses=False)]

    def _everything(self, module: Module) -> Iterator[Defined]:
        """The functions and classes that a lookup by name in this module can find."""
        homes = self.modules.closure(module) if module.scopes.stars else [module]
        for home in (home for home in homes if home not in self.helper_modules):
            for binding in (b for bindings in home.scopes.module.bindings.values() for b in bindings):
                for symbol in self.names.of_binding(home, binding):
                    if isinstance(symbol, Definition) and isinstance(symbol.binding, DEFINITIONS):
                        yield from self._behind(symbol)

    def reached(self, module: Module, roots: Iterable[ast.AST]) -> list[Defined]:
        """These pieces of code, and all that they can run."""
        return reachable((Defined(module, root) for root in roots), self.mentioned_by)


def _calls_at_once(module: Module, statement: ast.stmt) -> bool:
    calls = (call for call in parts_of(statement, ast.Call) if not module.function_of(call))
    return any(last_word(call.func) != "partial" for call in calls)
