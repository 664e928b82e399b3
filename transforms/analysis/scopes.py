"""Python's scoping for one module: which bindings can reach each use of a name.

A binding is the node that binds: a stored Name, an alias, an arg, a def, a class or an except clause.
"""

import ast
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..syntax.memo import memoized
from ..syntax.source import Source, children

Binding = ast.AST
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Live = dict[str, tuple[Binding, ...]]
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# A loop's body is walked twice to carry bindings round, which doubles with each level.
_DEEPEST_REPEATED_LOOP = 6
_MOST_REDEFINITIONS = 8
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.alias)


@dataclass(eq=False)
class Scope:
    node: ast.AST
    parent: "Scope | None"
    live_outside: _Live = field(default_factory=dict)
    bindings: dict[str, dict[Binding, None]] = field(default_factory=dict)
    declared_outer: dict[str, bool] = field(default_factory=dict)  # True for global, False for nonlocal
    live_at_end: _Live = field(default_factory=dict)

    @property
    def runs_later(self) -> bool:
        return isinstance(self.node, Function)


def bound_name(binding: Binding) -> str:
    if type(binding) is ast.Name:  # Nearly always, and `match` is slow.
        return binding.id
    match binding:
        case ast.alias():
            return binding.asname or binding.name.partition(".")[0]
        case ast.arg():
            return binding.arg
    return str(binding.name)  # type: ignore[attr-defined]


def _line(binding: Binding) -> int:
    return getattr(binding, "lineno", 0)


def _merge(*branches: _Live | None) -> _Live | None:
    """None is a path that cannot be reached."""
    reachable = [branch for branch in branches if branch is not None]
    if not reachable:
        return None
    merged = dict(reachable[0])
    for branch in reachable[1:]:
        for name, bindings in branch.items():
            if (known := merged.get(name, ())) is not bindings:
                merged[name] = tuple(dict.fromkeys(known + bindings))
    return merged


class Scopes:
    def __init__(self, source: Source) -> None:
        tree, self._names_in = source.tree, source.names_in
        self.module = Scope(tree, None)
        self.by_node: dict[ast.AST, Scope] = {tree: self.module}
        self.scope_of: dict[Binding, Scope] = {}
        self.reaching: dict[ast.Name, tuple[Binding, ...]] = {}
        self.uses: dict[Binding, list[ast.Name]] = {}
        self.stars: list[ast.alias] = []
        self._loads: dict[ast.Name, tuple[Scope, tuple[Binding, ...]]] = {}
        self._bound_from_inside: dict[Binding, Scope] = {}
        self._rebound: dict[tuple[Scope, str], list[Binding]] = {}
        self._scope = self.module
        self._live: _Live = {}
        self._unreachable = False
        self._jumps: list[list[_Live | None]] = []
        self._walk_block(tree.body)
        self.module.live_at_end = self._live
        self._link()

    def all_names(self) -> set[str]:
        bound = {name for scope in self.by_node.values() for name in scope.bindings}
        return bound | {load.id for load in self.reaching}

    def exported(self, name: str) -> tuple[Binding, ...]:
        """What another module finds under this name."""
        from_inside = [b for b in self.module.bindings.get(name, ()) if b in self._bound_from_inside]
        return (*self.module.live_at_end.get(name, ()), *from_inside)

    def _link(self) -> None:
        for binding, inner in self._bound_from_inside.items():
            name = bound_name(binding)
            owner = self.module if inner.declared_outer[name] else self._owner(inner, name)[0]
            owner.bindings.setdefault(name, {})[binding] = None
            self.scope_of[binding] = owner
            self._rebound.setdefault((owner, name), []).append(binding)
        from_outside: dict[tuple[Scope, str], tuple[Binding, ...]] = {}
        for load, (scope, live) in self._loads.items():
            if not live:
                if (scope, load.id) not in from_outside:
                    from_outside[scope, load.id] = self._bindings_for(load.id, scope, live)
                live = from_outside[scope, load.id]
            elif self._rebound:
                live = self._bindings_for(load.id, scope, live)
            self.reaching[load] = live
            for binding in live:
                self.uses.setdefault(binding, []).append(load)

    def _owner(self, scope: Scope, name: str) -> tuple[Scope, Scope, bool]:
        """The outer scope that holds the name, its child on the way, and whether time passes between."""
        later = False
        while scope.parent is not None:
            child, scope = scope, scope.parent
            later = later or child.runs_later
            visible = not isinstance(scope.node, ast.ClassDef) or not later
            if scope.parent is None or (visible and name in scope.bindings):
                return scope, child, later
        return scope, scope, later

    def _bindings_for(self, name: str, scope: Scope, live: tuple[Binding, ...]) -> tuple[Binding, ...]:
        if scope.declared_outer.get(name):
            return tuple(self.module.bindings.get(name, ()))
        is_own = name in scope.bindings and (live or not isinstance(scope.node, ast.ClassDef))
        later, since = False, 0
        if not is_own and scope.parent is not None:
            scope, child, later = self._owner(scope, name)
            live, since = child.live_outside.get(name, ()), child.node.lineno  # type: ignore[attr-defined]
        # A function sees what was live when it was defined, and whatever is bound after that.
        bound = self._in_order(scope, name) if later else []
        after = bound[bisect_left(bound, since, key=_line) :]
        if len(after) > _MOST_REDEFINITIONS and all(
            isinstance(b, _DEFINITIONS) for b in after[-_MOST_REDEFINITIONS:]
        ):
            # Only the next or the last can be meant, and all would cost too much.
            after = [after[0], after[-1]]
        others = [*after, *self._rebound.get((scope, name), ())]
        return tuple(dict.fromkeys([*live, *others])) if others else live

    @memoized
    def _in_order(self, scope: Scope, name: str) -> list[Binding]:
        return sorted(scope.bindings.get(name, ()), key=_line)

    def _bind(self, binding: Binding) -> None:
        scope, name = self._scope, bound_name(binding)
        if name in scope.declared_outer:
            self._bound_from_inside[binding] = scope
            return
        scope.bindings.setdefault(name, {})[binding] = None
        self.scope_of[binding] = scope
        self._live[name] = (binding,)

    def _load(self, node: ast.Name) -> None:
        live = self._live.get(node.id, ())
        if (earlier := self._loads.get(node)) and earlier[1] != live:
            live = tuple(dict.fromkeys(earlier[1] + live))
        self._loads[node] = self._scope, live

    def _walk_block(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in nodes:
            names = (node,) if type(node) is ast.Name else self._names_in.get(node)  # type: ignore[arg-type]
            if names is not None:
                for name in names:
                    self._bind(name) if type(name.ctx) is ast.Store else self._load(name)
            elif type(node) is ast.Assign:
                self._walk_block([node.value, *node.targets])
            elif node is not None and type(node) is not ast.Constant:
                self._walk(node)

    def _branch(self, start: _Live | None, nodes: Sequence[ast.AST | None]) -> _Live | None:
        self._live, self._unreachable = dict(self._live if start is None else start), False
        self._walk_block(nodes)
        return None if self._unreachable else self._live

    def _join(self, *branches: _Live | None) -> None:
        merged = _merge(*branches)
        self._unreachable = merged is None
        self._live = self._live if merged is None else merged

    def _walk(self, node: ast.AST) -> None:
        match node:
            case ast.Expr():
                self._walk_block([node.value])
            case ast.If():
                self._walk_block([node.test])
                start = self._live
                self._join(self._branch(start, node.body), self._branch(start, node.orelse))
            case ast.AnnAssign():
                self._walk_block([node.annotation, node.value, node.target])
            case ast.NamedExpr():
                self._walk_block([node.value, node.target])
            case ast.AugAssign():
                if isinstance(node.target, ast.Name):
                    self._load(node.target)
                self._walk_block([node.value, node.target])
            case ast.alias(name="*"):
                self.stars += [node] * (node not in self.stars)
            case ast.alias():
                self._bind(node)
            case ast.Global() | ast.Nonlocal() if self._scope is not self.module:
                self._scope.declared_outer.update(dict.fromkeys(node.names, isinstance(node, ast.Global)))
            case ast.Match():
                self._walk_block([node.subject])
                start = self._live
                self._join(start, *(self._branch(start, [case]) for case in node.cases))
            case ast.For() | ast.AsyncFor():
                self._walk_block([node.iter])
                self._walk_loop([node.target, *node.body], node.orelse)
            case ast.While():
                self._walk_loop([node.test, *node.body], node.orelse)
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                self._walk_block(children(node))
                if isinstance(node, ast.Break | ast.Continue) and self._jumps:
                    self._jumps[-1].append(dict(self._live))
                self._unreachable = True
            case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
                if node.name:
                    self._bind(node)
                self._walk_block(children(node))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                self._walk_function(node)
            case ast.ClassDef():
                self._walk_block([*node.decorator_list, *node.bases, *node.keywords])
                self._walk_scope(node, [], node.body)
                self._bind(node)
            case _ if isinstance(node, _COMPREHENSIONS):
                self._walk_comprehension(node)
            case _ if hasattr(node, "handlers"):
                self._walk_try(node)  # type: ignore[arg-type]
            case _:
                self._walk_block(children(node))

    def _walk_loop(self, body: Sequence[ast.AST], orelse: Sequence[ast.stmt]) -> None:
        head: _Live | None = self._live
        self._jumps.append([])
        for _ in range(2 if len(self._jumps) <= _DEEPEST_REPEATED_LOOP else 1):
            head = _merge(head, self._branch(head, body), *self._jumps[-1])
        self._jumps.pop()
        self._join(head, self._branch(head, orelse))

    def _walk_try(self, node: ast.Try) -> None:
        # A handler can start after any statement of the body.
        raised: _Live | None = self._live
        end: _Live | None = self._live
        for statement in node.body:
            end = self._branch(end, [statement])
            raised = _merge(raised, self._live)
        ends = [self._branch(end, node.orelse) if end is not None or node.orelse else None]
        ends += [self._branch(raised, [handler]) for handler in node.handlers]
        self._join(*ends, raised if node.finalbody else None)
        self._walk_block(node.finalbody)

    def _walk_function(self, node: Function) -> None:
        arguments = node.args
        parameters = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs]
        named = [parameter for parameter in [*parameters, arguments.kwarg] if parameter]
        self._walk_block([*arguments.defaults, *arguments.kw_defaults, *(p.annotation for p in named)])
        if isinstance(node, ast.Lambda):
            self._walk_scope(node, named, [node.body])
        else:
            self._walk_block([*node.decorator_list, node.returns])
            self._bind(node)
            self._walk_scope(node, named, node.body)

    def _walk_comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        first, *others = node.generators
        self._walk_block([first.iter])
        inside: list[ast.AST] = [first.target, *first.ifs]
        for generator in others:
            inside += [generator.iter, generator.target, *generator.ifs]
        self._walk_scope(
            node, [], inside + ([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
        )

    def _walk_scope(self, node: ast.AST, parameters: Sequence[ast.arg], body: Sequence[ast.AST]) -> None:
        outer = self._scope, self._live, self._unreachable, self._jumps
        scope = self.by_node.setdefault(node, Scope(node, self._scope))
        scope.live_outside = dict(self._live)
        self._scope, self._live, self._jumps = scope, {}, []
        for parameter in parameters:
            self._bind(parameter)
        self._walk_block(body)
        scope.live_at_end = self._live
        self._scope, self._live, self._unreachable, self._jumps = outer
