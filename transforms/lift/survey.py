"""One group of modules, already migrated to static 2.x, as the lifter reads it."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import filterfalse
from pathlib import PurePath

from ..analysis.call_graph import CallGraph
from ..analysis.inference import Inference
from ..analysis.modules import Module, Modules, reachable
from ..analysis.names import Definition, External, Names, Package
from ..analysis.scopes import Binding
from ..analysis.values import (
    ARRAY,
    UNKNOWN,
    Atom,
    Defined,
    Instance,
    Made,
    Many,
    Tensor,
    Value,
    constant,
    holds_tensor,
    one,
)
from ..compat import helpers
from ..signatures import NEW
from ..syntax.binder import NOT_LITERAL, BindError, Signature, argument_values, keyword_value, literal
from ..syntax.memo import memoized
from ..syntax.source import children, last_word, walk
from ..syntax.trees import method_call
from .counterparts import COUNTERPARTS
from .operations import (
    EXECUTORS,
    HELPER,
    MODE_SWITCHES,
    RUNNERS,
    STAND_INS,
    Kind,
    is_of_another_package,
    kind_of,
)

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_NAMES = (ast.Name, ast.Attribute)
_LOD_OPTIONS = ("lod_level", "lod_levels")
_TABLES = (ast.Dict, ast.Lambda, ast.Attribute, ast.List, ast.Tuple)
_BUILT_IN = {*dir(str), *dir(list), *dir(dict), *dir(set), "astype", "reshape", "numpy", "write"}
_TABLE_OF_LAYERS = re.compile(r"activations|layers_[0-9a-f]{4}")  # What `getattr(layers, name)` searches
_ASKS_FOR_MODE = re.compile("in_dynamic_mode|in_old_graph")
IS_STATIC = f"{HELPER}.in_static_program"
FETCHED = Made("fetched")
SCHEDULE = Made("schedule")


class HeldBack(Exception):
    """Something cannot be lifted with certainty."""

    def __init__(self, module: Module, node: ast.AST, reason: str) -> None:
        super().__init__(reason)
        self.module, self.node, self.reason = module, node, reason


class NeedsRunner(Exception):
    """A script cannot become an explicit loop."""


def _class_name(atom: Atom) -> str:
    """That of the API or the helper that made an object."""
    made = atom.api if isinstance(atom, Made) else ""
    return f"{HELPER}.{atom.node.name}" if isinstance(atom, Instance) else made


def is_program(atom: Atom) -> bool:
    return bool(re.fullmatch(r"paddle\.static\..*[pP]rogram", _class_name(atom)))


class _Inference(Inference):
    def _method_result(self, module: Module, call: ast.Call, method: ast.Attribute, receiver: Atom) -> Value:
        if method.attr == "run" and (keyword_value(call, "fetch_list") or _class_name(receiver) in EXECUTORS):
            return one(Many(one(FETCHED)))
        if method.attr == "clone" and is_program(receiver):
            return one(receiver)
        if isinstance(receiver, Tensor) and method.attr == "reshape":
            return one(Tensor())
        return super()._method_result(module, call, method, receiver)

    def _bound_value(self, module: Module, target: Binding) -> Value:
        value, parent = super()._bound_value(module, target), module.source.parents[target]
        if isinstance(parent, ast.AugAssign):  # `+=` leaves an array one, whatever is added.
            return value | ARRAY & self._evaluate(module, parent.target)
        return value


def _result(api: str, module: Module, call: ast.Call) -> Value:
    kind = kind_of(api)
    if kind is Kind.SCHEDULE:
        return one(SCHEDULE)
    if kind in (Kind.OPERATION, Kind.LAYER, Kind.DROPOUT, Kind.INPUT) or ".nn.sequence_" in api:
        return one(Tensor())
    return one(Made(api)) if kind else UNKNOWN


class Survey:
    def __init__(self, modules: Iterable[Module], links: Mapping[PurePath, PurePath]) -> None:
        self.modules = Modules(modules, links)
        self.helper_modules = [m for m in self.modules.all if m.is_helper_module]
        self.own_modules = [m for m in self.modules.all if m not in self.helper_modules]
        self.names = Names(self.modules)
        self.call_graph = CallGraph(self.names, self.modules.all)
        self.value = _Inference(self.names, self.call_graph, _result).value
        self._origins = Inference(self.names, self.call_graph, lambda api, *_: one(Made(api)))
        self.executors = [(m, c) for m in self.own_modules for c in self.calls(m, m.source.tree, *EXECUTORS)]
        self.own_apis = {api for module in self.own_modules for api in self.apis_of(module)}
        # Whether an earlier run has lifted a script of the group onto the runner
        self.has_runner = not self.own_apis.isdisjoint(RUNNERS)
        self.uses_other_packages = any(map(is_of_another_package, self.own_apis))
        options = (k for m in self.own_modules for k in m.source.nodes(ast.keyword) if k.arg in _LOD_OPTIONS)
        self.has_sequences = any(literal(option.value) != 0 for option in options)
        self._callables: dict[Defined, None] = {}
        self._find_callables()

    def makers(self, module: Module, node: ast.expr) -> set[str]:
        """The APIs whose result an expression can be. An empty name stands for anything else."""
        atoms = self._origins.value(module, node) - constant(None)
        return {atom.api if isinstance(atom, Made) else "" for atom in atoms}

    @cached_property
    def running(self) -> list[Defined]:
        """The code that a script or an import can run, and that of functions which make an executor."""
        found = [unit for m in self.own_modules for unit in self.reached(m, self.top_code(m))]
        for module, call in self.executors:
            found += self.reached(module, filter(None, [module.function_of(call)]))
        return list(dict.fromkeys(found))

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
    def references(self, module: Module, root: ast.AST) -> list[tuple[ast.expr, str]]:
        """The longest expressions in `root` that name an API."""
        found, pending = list[tuple[ast.expr, str]](), [root]
        while pending:
            node = pending.pop()
            if isinstance(node, _NAMES) and (api := self.api(module, node)):
                found.append((node, api))
            elif isinstance(node, ast.FunctionDef) and node is not root:
                found += self.references(module, node)
            else:
                pending += reversed(children(node))
        return found

    @memoized
    def top_code(self, module: Module) -> list[ast.stmt]:
        """What runs on import. A table of functions only names them."""
        statements = [s for s in module.source.tree.body if not isinstance(s, DEFINITIONS)]
        return [s for s in statements if not isinstance(s, ast.Assign) or _calls_at_once(module, s)]

    def is_script(self, module: Module) -> bool:
        parts = (s.value if isinstance(s, ast.Expr) else s for s in module.source.tree.body)
        parts = (part for part in parts if self.executors or self.called(module, part) not in MODE_SWITCHES)
        acts = any(isinstance(part, ast.For | ast.While | ast.With | ast.Call) for part in parts)
        is_alone = module.path.stem != "__init__" and not self.modules.importers[module]
        return bool(module.main_guards) or (acts and is_alone)

    def arguments(self, module: Module, call: ast.Call, parameters: str = "") -> dict[str, ast.expr]:
        """What a call of an API, or of a method with these `parameters`, is given."""
        api = self.called(module, call)
        known = api if api.startswith(HELPER) else COUNTERPARTS.get(api, api)  # Both take the same.
        helper = helpers.runtime_helpers().get(known.removeprefix(f"{HELPER}."))
        signature = helper.signature if helper else NEW.signature(api)
        try:
            if (signature := Signature.parse(parameters) if parameters else signature) is None:
                raise BindError("its signature is not known")
            return {name: argument.value for name, argument in signature.bind(call).items()}
        except BindError as error:
            reason = f"`{ast.unparse(call.func)}` cannot be read, since {error}"
            raise HeldBack(module, call, reason) from None

    def options(self, module: Module, call: ast.Call, parameters: str = "") -> dict[str, ast.expr]:
        """The `arguments` that are not None."""
        return {n: v for n, v in self.arguments(module, call, parameters).items() if literal(v) is not None}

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
        bases = [*map(_class_name, self.call_graph.bases(owner)), *self.call_graph.outside_bases(owner)]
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
        return not self.callees(module, call) and bool(self.value(module, call.func) & UNKNOWN)

    def _find_callables(self) -> None:
        """Such a call can mean what is in a registry, or the `__call__` of any class that the code names."""
        top = [Definition(module, node) for module in self.own_modules for node in module.source.tree.body]
        self._callables = {unit: None for s in top if self._is_registered(s) for unit in self._behind(s)}
        if not any(f.name == "__call__" for m in self.own_modules for f in m.source.nodes(ast.FunctionDef)):
            return
        code = [(m, self.top_code(m) if self.executors else m.source.tree.body) for m in self.own_modules]
        starts = [Defined(module, root) for module, roots in code for root in roots]
        count = -1
        while count != (count := len(self._callables)):
            for unit in reachable(starts, self.mentioned_by):
                self._callables |= dict.fromkeys(self._callables_named_in(unit))

    def _is_registered(self, symbol: Definition) -> bool:
        """Whether a decorator of the project puts it in a table."""
        decorating = self.reached(symbol.module, getattr(symbol.binding, "decorator_list", ()))
        parts = (part for unit in decorating if unit.module in self.own_modules for part in walk(unit.node))
        return any(type(part) is ast.Subscript and type(part.ctx) is ast.Store for part in parts)

    @memoized
    def _callables_named_in(self, unit: Defined) -> list[Defined]:
        nodes = (node for node in walk(unit.node) if isinstance(node, _NAMES))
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

    def apis(self, *units: Defined) -> set[str]:
        return {api for unit in units for _, api in self.references(unit.module, unit.node)}

    @memoized
    def apis_of(self, module: Module) -> set[str]:
        return self.apis(Defined(module, module.source.tree))

    @memoized
    def own_kinds(self, module: Module, root: ast.AST) -> set[Kind]:
        apis = (api for _, api in self.references(module, root))
        return {kind for api in apis if (kind := kind_of(api) or _helper_kind(api))}

    def kinds(self, module: Module, root: ast.AST) -> set[Kind]:
        """The kinds of API that this code can reach."""
        return self.own_kinds(module, root).union(*map(self._reached_kinds, self.mentioned(module, root)))

    @memoized
    def _reached_kinds(self, unit: Defined) -> set[Kind]:
        reached = reachable([unit], self.mentioned_by)
        return set().union(*(self.own_kinds(other.module, other.node) for other in reached))

    def takes_tensors(self, module: Module, call: ast.Call) -> bool:
        return any(holds_tensor(self.value(module, value)) for value in argument_values(call))

    def computes(self, module: Module, root: ast.AST) -> bool:
        exits = module.nodes_in(root, ast.Return) if isinstance(root, ast.FunctionDef) else ()
        has_operations = bool(self.kinds(module, root) & {Kind.OPERATION, Kind.LAYER, Kind.DROPOUT})
        return has_operations or any(e.value and holds_tensor(self.value(module, e.value)) for e in exits)

    def makes_layers(self, module: Module, root: ast.AST) -> bool:
        """Dropout counts, since it needs the model's mode."""
        return bool(self.kinds(module, root) & {Kind.LAYER, Kind.DROPOUT})

    def kinds_run_by(self, module: Module, call: ast.Call) -> set[Kind]:
        """What the call itself can reach, apart from its arguments and the object that it is made on."""
        if self.called(module, call):
            return self.kinds(module, call.func)
        return set().union(*(self.kinds(unit.module, unit.node) for unit in self.may_call(module, call)))

    def is_in_layer(self, module: Module, node: ast.AST) -> bool:
        """Whether it is part of a class that is a Layer already."""
        owner = self.call_graph.class_around(module, node)
        return owner is not None and "paddle.nn.Layer" in self.call_graph.outside_bases(owner)

    def is_graph_block(self, module: Module, owner: ast.expr) -> bool:
        """Whether it is a Switch, a While or an RNN."""
        items = (module.source.parents[binding] for binding in module.scopes.reaching.get(owner, ()))  # type: ignore[call-overload]
        entered = (self.called(module, i.context_expr) for i in items if isinstance(i, ast.withitem))
        names = (*map(_class_name, self.value(module, owner)), *entered)
        return any(name.endswith((".Switch", ".While", "RNN")) for name in names)

    def block_method(self, module: Module, node: ast.AST) -> str:
        """The `step` of `with rnn.step():`, and the like. For anything else it is empty."""
        header = node.items[0].context_expr if isinstance(node, ast.With) else node
        found = method_call(header, "case", "default", "step", "block")
        return getattr(found[0].func, "attr", "") if found and self.is_graph_block(module, found[1]) else ""

    def calls(self, module: Module, root: ast.AST, *apis: str) -> list[ast.Call]:
        parents = module.source.parents
        users = (parents[node] for node, api in self.references(module, root) if api in apis)
        outer = (parents[user] if isinstance(user, ast.IfExp) else user for user in users)
        found = [call for call in outer if isinstance(call, ast.Call) and self.called(module, call) in apis]
        return sorted(set(found), key=module.source.start)


def _helper_kind(api: str) -> Kind | None:
    return Kind.LAYER if api.startswith(f"{HELPER}.lazy_") else Kind.OPERATION if gives_tensors(api) else None


@cache
def gives_tensors(api: str) -> bool:
    """Whether it is a helper whose annotation says so."""
    helper = helpers.runtime_helpers().get(api.removeprefix(f"{HELPER}.")) if api.startswith(HELPER) else None
    returns = getattr(helper and helper.node, "returns", None)
    return returns is not None and bool(re.search(r"\bTensor", ast.unparse(returns)))


def _calls_at_once(module: Module, statement: ast.stmt) -> bool:
    calls = (node for node in walk(statement) if isinstance(node, ast.Call))
    return any(module.function_of(c) is None and not ast.unparse(c.func).endswith("partial") for c in calls)
