"""Slices and transposes were copies until 2.4, and are views now. They are copied where a write shows it."""

import ast
from collections.abc import Iterator
from functools import partial

from ..analysis.call_graph import passed_for
from ..analysis.modules import Module, reachable
from ..analysis.project import Project
from ..analysis.public_results import assigned_value, functions_with_tensors
from ..analysis.scopes import Function
from ..analysis.tensor_uses import TensorUses
from ..analysis.values import ARRAY, NOTHING, UNKNOWN, Fields
from ..analysis.vocabulary import names_in
from ..analysis.zero_dim import TENSORS
from ..engine.rewrite import Rewrite
from ..syntax.binder import literal
from ..syntax.source import children
from .zero_dim import shapes_of

_MAKE_VIEWS = {"transpose", "t", "slice", "strided_slice", "diagonal", "moveaxis"}
# In 2.4 too
_KEEP_MEMORY = {"reshape", "flatten", "squeeze", "unsqueeze", "detach"}
_WRITE = {"set_value", "copy_"}
_ONLY_RESHAPE = {"reshape_", "squeeze_", "unsqueeze_", "flatten_"}
_UPDATE = {"step", "minimize"}
_PARAMETERS = (".weight", ".bias")
_FOR_EVER = float("inf")
_LOST_WRITE = (
    "2.4 wrote to a copy here, which had no effect, and so does this. `x[i, j] = ...` would change x."
)


def run(rewrite: Rewrite) -> None:
    if rewrite.project.ran_on_2_4(rewrite.module):
        for view, is_tensor in _copies(rewrite):
            rewrite.wrap(view, "x.clone()" if is_tensor else "fluid_compat.unshared(x)")
            if is_tensor and _is_written_at_once(rewrite, view):
                rewrite.note(view, _LOST_WRITE)


def sure_copies(rewrite: Rewrite) -> Iterator[ast.expr]:
    """Those that are visibly of tensors. `x[i][j] = v` had no effect in 2.4, so it is not meant for that."""
    return (v for v, is_tensor in _copies(rewrite) if is_tensor and not _is_written_at_once(rewrite, v))


def _is_written_at_once(rewrite: Rewrite, view: ast.expr) -> bool:
    return isinstance(getattr(rewrite.source.parents[view], "ctx", None), ast.Store)


def _copies(rewrite: Rewrite) -> Iterator[tuple[ast.expr, bool]]:
    """Each expression to copy, and whether it is surely a tensor."""
    everywhere = [_Views(rewrite, f) for f in [None, *rewrite.source.nodes(ast.FunctionDef)]]
    fields = {
        rewrite.source.segment(target)
        for views in everywhere
        if getattr(views.function, "name", "") != "__init__"
        for _, target in views.writes
        if isinstance(target, ast.Attribute)
    }
    for views in everywhere:
        yield from views.copies(fields)


def _written_in(module: Module, function: Function | None) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each write in place, with what it writes to."""
    for node in module.nodes_in(function, ast.Subscript):
        if isinstance(node.ctx, ast.Store) and not isinstance(literal(node.slice), str):
            yield node, node.value
    for call in module.nodes_in(function, ast.Call):
        if isinstance(call.func, ast.Attribute) and (word := call.func.attr) not in _ONLY_RESHAPE:
            if word in _WRITE or (word.endswith("_") and not word.startswith("_")):
                yield call, call.func.value


class _Views:
    def __init__(self, rewrite: Rewrite, function: Function | None) -> None:
        self.rewrite, self.function = rewrite, function
        self.module, self.source = rewrite.module, rewrite.source
        self.value = partial(shapes_of(rewrite).value, rewrite.module)
        self.calls = self.module.nodes_in(function, ast.Call)
        self.writes = [*_written_in(self.module, function), *self._written_by_callees()]
        self.updates = [call for call in self.calls if getattr(call.func, "attr", None) in _UPDATE]

    def _written_by_callees(self) -> Iterator[tuple[ast.expr, ast.expr]]:
        project = self.rewrite.project
        writers = project.once(_writers, project.modules.family[self.module])
        for call in self.calls:
            if getattr(call.func, "attr", getattr(call.func, "id", None)) in writers:
                for callee in project.call_graph.targets(self.module, call.func):
                    for parameter in writers.get(getattr(callee.node, "name", ""), ()):
                        if callee.module.source.parents.get(parameter) is getattr(callee.node, "args", 0):
                            if argument := passed_for(callee.module, parameter, call):
                                yield call, argument

    def copies(self, written_fields: set[str]) -> Iterator[tuple[ast.expr, bool]]:
        """`written_fields` has each `self.x` that the module writes in place."""
        if not (self.writes or self.updates or written_fields):
            return
        module, function = self.module, self.function
        nodes = [*module.nodes_in(function, ast.Subscript), *module.nodes_in(function, ast.Attribute)]
        for view in [*nodes, *self.calls]:
            if not (base := self._base(view)):
                continue
            is_seen = self._shows(view, base) or (self._leaves(view) and self._root(base) in written_fields)
            if is_seen and self._may_be_tensor(base):
                yield view, self.value(base) <= TENSORS
        for call in self.calls if self.writes else ():
            if getattr(call.func, "attr", None) == "unbind" and (whole := self._operand(call)):
                if self._shows_parts(call, whole):
                    yield whole, True
        written = {target for _, target in self.writes}
        for loop in module.nodes_in(function, ast.For):
            if not written.isdisjoint(module.scopes.uses.get(loop.target, ())):
                if NOTHING < self.value(loop.iter) <= TENSORS and getattr(loop.iter, "func", None) is None:
                    yield loop.iter, True

    def _base(self, node: ast.AST) -> ast.expr | None:
        """What the expression is a view of."""
        match node:
            case ast.Subscript(ctx=ast.Load(), slice=index) if not isinstance(literal(index), str):
                if any(map(self._gathers, getattr(index, "elts", [index]))):
                    return None
                # `x[:]` was the tensor itself.
                return None if isinstance(index, ast.Slice) and not children(index) else node.value
            case ast.Attribute(ctx=ast.Load(), attr="T"):
                return node.value
            case ast.Call(func=ast.Attribute(attr=word)) if word in _MAKE_VIEWS:
                return self._operand(node)
            case ast.Call(func=ast.Attribute(attr=word) | ast.Name(id=word)):
                project = self.rewrite.project
                viewers = project.once(_viewers, project.modules.family[self.module]).get(word)
                for callee in project.call_graph.targets(self.module, node.func) if viewers else ():
                    if viewers and callee.node in viewers:
                        return passed_for(callee.module, viewers[callee.node], node)
        return None

    def _gathers(self, index: ast.expr) -> bool:
        """A mask or a range of positions still gives a copy."""
        made = assigned_value(self.module, index) or index
        is_range = self.rewrite.project.names.callee(self.module, made) == "paddle.arange"
        return is_range or isinstance(made, ast.Compare | ast.List)

    def _operand(self, call: ast.Call) -> ast.expr | None:
        """Of one of Paddle's functions, or of the method of that name."""
        name = self.rewrite.project.names.external(self.module, call.func)
        if name is None:
            return getattr(call.func, "value", None)
        return next(iter(call.args), None) if "paddle" in name else None

    def _leaves(self, view: ast.expr) -> bool:
        """Whether it outlives the call of its function."""
        holder, parents = self._holder(view), self.source.parents
        uses = self.module.scopes.uses.get(holder, []) if isinstance(holder, ast.Name) else [view]
        outer = (parents[parents[use]] if type(parents[use]) is ast.Tuple else parents[use] for use in uses)
        return any(map(self._is_stored, uses)) or any(isinstance(node, ast.Return) for node in outer)

    def _shows_parts(self, unbind: ast.Call, whole: ast.expr) -> bool:
        statement = self.source.statement(unbind)
        holders = getattr(statement, "targets", None) or [getattr(statement, "target", whole)]
        names = {self._root(whole), *(name for holder in holders for name in names_in(holder))}
        return any(
            self._root(target) in names and self.source.start(write) > self.source.start(unbind)
            for write, target in self.writes
        )

    def _root(self, node: ast.expr) -> str:
        while base := self._base(node):
            node = base
        return self.source.segment(node)

    def _shows(self, view: ast.expr, base: ast.expr) -> bool:
        """Whether it is written to, or what it looks into is while it is still in use."""
        if any(target is view for _, target in self.writes):
            return True
        uses, root = self._shared_with(view), self._root(base)
        if any(target in uses for _, target in self.writes):
            return not self._is_used_up(base)
        if len(uses) == 1 and self._holder(view) is None:
            return False
        is_kept = any(map(self._is_stored, uses))
        last = _FOR_EVER if is_kept else max(map(self.source.start, uses))
        writes = [write for write, target in self.writes if self.source.segment(target) == root]
        for write in writes + (self.updates if root.endswith(_PARAMETERS) else []):
            statement = self.source.statement(write)
            is_swap = isinstance(
                self.source.parents[write], ast.Tuple
            ) and statement is self.source.statement(view)
            is_between = (
                self.source.end(view) <= self.source.start(statement) and self.source.end(statement) <= last
            )
            if is_swap or is_between or (is_kept and self._share_a_loop(view, write)):
                return True
        return False

    def _shared_with(self, view: ast.expr) -> list[ast.expr]:
        """The view, and each expression of its function that has the same memory."""
        return reachable([view], self._passed_on)

    def _passed_on(self, node: ast.expr) -> list[ast.expr]:
        parents, uses = self.source.parents, self.module.scopes.uses
        match parents[node]:
            case ast.Attribute(attr=word) as method if word in _KEEP_MEMORY:
                return [*filter(None, [self.source.call_of(method)])]
            case ast.Call(func=ast.Attribute(attr=word)) as call if word in _KEEP_MEMORY:
                return [call] if self._operand(call) is node else []
            case ast.List() | ast.ListComp() | ast.Dict() as container:
                items = (parents[use] for use in uses.get(self._holder(container) or node, ()))
                return [i for i in items if isinstance(i, ast.Subscript) and isinstance(i.ctx, ast.Load)]
        holder = self._holder(node)
        return [*uses.get(holder, ())] if isinstance(holder, ast.Name) else []

    def _is_used_up(self, base: ast.expr) -> bool:
        """Whether it is a new result, and this is the only use of its elements."""
        scopes, parents = self.module.scopes, self.source.parents
        if isinstance(base, ast.Name) and (made := assigned_value(self.module, base)):
            uses = [
                u for u in scopes.uses[scopes.reaching[base][0]] if getattr(parents[u], "attr", "") != "shape"
            ]
            return len(uses) == 1 and made.lineno < base.lineno and self._is_used_up(made)
        if not isinstance(base, ast.Call):
            return isinstance(base, ast.BinOp)
        if getattr(base.func, "attr", None) in _MAKE_VIEWS | _KEEP_MEMORY:
            return (operand := self._operand(base)) is not None and self._is_used_up(operand)
        return (self.rewrite.project.names.callee(self.module, base) or "").startswith("paddle.")

    def _holder(self, node: ast.expr) -> ast.AST | None:
        """The variable, field or list that it is put in."""
        parent = self.source.parents[node]
        match parent:
            case ast.Assign(targets=[ast.Name() | ast.Attribute() as target]):
                return target
            case ast.Call(func=ast.Attribute(attr="append")):
                return parent
            case ast.Tuple(elts=items):
                match self.source.parents[parent]:
                    case ast.Assign(targets=[ast.Tuple(elts=targets)]) if len(targets) == len(items):
                        return targets[items.index(node)]
        return None

    def _is_stored(self, use: ast.expr) -> bool:
        holder = self._holder(use)
        return holder is not None and not isinstance(holder, ast.Name)

    def _share_a_loop(self, one: ast.AST, other: ast.AST) -> bool:
        loops = {node for node in self.source.ancestors(one) if isinstance(node, ast.For | ast.While)}
        return not loops.isdisjoint(self.source.ancestors(other))

    def _may_be_tensor(self, base: ast.expr) -> bool:
        """What is out of sight counts if it is used as a tensor, or Paddle code slices it by axes."""
        value, root = self.value(base), self._root(base)
        if any(isinstance(atom, Fields) for atom in value):
            return False
        if value & TENSORS or root.endswith(_PARAMETERS):
            return True
        with_tensors = self.rewrite.project.once(functions_with_tensors, self.module)
        if not value >= UNKNOWN or value & ARRAY:
            return False
        if self.rewrite.project.once(TensorUses).shows_tensor(self.module, base):
            return True
        has_only_paddle = bool(self.module.paddle_imports) and "numpy" not in self.module.imported_packages
        if self.function not in with_tensors and not has_only_paddle:
            return False
        subscripts = self.module.nodes_in(self.function, ast.Subscript)
        return any(
            isinstance(s.slice, ast.Tuple) and self.source.segment(s.value) == root for s in subscripts
        )


def _viewers(project: Project, family: Module) -> dict[str, dict[ast.AST, ast.arg]]:
    """The functions that end by returning a slice of a parameter, by name, each with that parameter."""
    found: dict[str, dict[ast.AST, ast.arg]] = {}
    for module in project.modules.near(family):
        for function in module.source.nodes(ast.FunctionDef):
            match function.body[-1]:
                case ast.Return(
                    value=ast.Subscript(value=ast.Name() as whole, slice=ast.Tuple() | ast.Slice())
                ):
                    for binding in module.scopes.reaching.get(whole, ()):
                        if binding in function.args.args and len(module.nodes_in(function, ast.Return)) == 1:
                            found.setdefault(function.name, {})[function] = binding
    return found


def _writers(project: Project, family: Module) -> dict[str, list[ast.arg]]:
    """The parameters that are written in place, by the name of their function."""
    found: dict[str, list[ast.arg]] = {}
    for module in project.modules.near(family):
        for function in module.source.nodes(ast.FunctionDef):
            names = (target for _, target in _written_in(module, function) if isinstance(target, ast.Name))
            written = {binding for name in names for binding in module.scopes.reaching.get(name, ())}
            if parameters := [parameter for parameter in function.args.args if parameter in written]:
                found.setdefault(function.name, []).extend(parameters)
    return found
