"""Slices and transposes were copies until 2.4, and are views now. Only a write in place tells them apart."""

import ast
from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

from ..syntax.binder import literal, passed_in_sight
from ..syntax.memo import memoized
from ..syntax.source import called_word, children, walk
from .call_graph import passed_for
from .dygraph.lineage import Place, callees, functions_reaching, is_parameter, sources
from .modules import Module, grouped, reachable
from .names import Names
from .project import Project
from .public_results import PublicResults, assigned_value
from .tensor_origins import TensorOrigins
from .tensor_uses import TensorUses
from .values import ARRAY, NOTHING, UNKNOWN, Fields, is_number
from .zero_dim.kinds import TENSORS

_MAKE_VIEWS = {"transpose", "t", "slice", "strided_slice", "diagonal", "moveaxis", "unbind"}
# In 2.4 too
_KEEP_MEMORY = {"reshape", "flatten", "squeeze", "unsqueeze", "detach"}
_WRITE = {"set_value", "copy_"}
_ONLY_RESHAPE = {"reshape_", "squeeze_", "unsqueeze_", "flatten_"}
# Their gradient reads it.
_KEEP_OPERAND = set("abs clip cos log max maximum min minimum matmul multiply norm pow sin square".split())
_UPDATE = {"step", "minimize", "set_state_dict", "set_dict", "load_dict"}
_COLLECT = {"append", "appendleft", "insert", "extend", "put", "setdefault"}
_PARAMETERS = (".weight", ".bias")
_DEEPEST_NESTING = 2
_DEEPEST_CALL = 3


class _Write(NamedTuple):
    module: Module
    node: ast.expr
    target: ast.expr


class Views:
    """Those of one family of modules."""

    def __init__(self, project: Project, shapes: PublicResults, family: Module) -> None:
        self._project, self._value, self._family = project, shapes.value, family
        self._tensors = project.once(TensorOrigins, shapes)

    def copies(self, module: Module) -> Iterator[tuple[ast.expr, bool]]:
        """Each expression to copy, and whether it is surely a tensor."""
        source = module.source
        calls = [call for word in _MAKE_VIEWS for call in module.calls_by_name.get(word, ())]
        for view in [
            *source.nodes(ast.Subscript),
            *module.attributes.get("T", ()),
            *sorted(calls, key=source.start),
        ]:
            base = self._base(module, view)
            if not base or not (called_word(view) == "unbind" or self._may_be_tensor(module, base)):
                continue
            if self._shows(module, view, base) or self._is_spoilt(module, view, base):
                if called_word(view) == "unbind":
                    yield base, True
                elif self._value(module, base) <= TENSORS:
                    yield view, True
                else:
                    # An item of a list must stay the tensor that it is.
                    is_item = isinstance(view, ast.Subscript) and not isinstance(
                        view.slice, ast.Tuple | ast.Slice
                    )
                    yield base if is_item else view, False
        for target, whole in _taken_apart(module):
            if not isinstance(whole, ast.Call) and self._is_tensor(module, whole):
                if Place(module, target) in self._writes or self._sees_later_write(module, whole, whole):
                    yield whole, True

    def scaled_in_place(self, module: Module) -> Iterator[ast.AugAssign]:
        """Each `x[i] *= y`. The product keeps the view for its gradient, and the write then spoils that."""
        for statement in module.source.nodes(ast.AugAssign):
            match statement:
                case ast.AugAssign(target=ast.Subscript(value=base), op=ast.Mult(), value=factor):
                    if self._is_tensor(module, base) or self._project.once(TensorUses).shows_tensor(
                        module, base
                    ):
                        if self._is_factor(module, factor) and _may_have_gradient(module, statement):
                            yield statement

    def _is_factor(self, module: Module, node: ast.expr) -> bool:
        """A product with a number keeps nothing."""
        return self._tensors.may_be_tensor(module, node)

    def _is_kept_for_gradient(self, module: Module, view: ast.expr) -> bool:
        """Only a product keeps any view as it is. The others copy one whose elements lie apart."""
        parent, is_whole = (
            module.source.parents[view],
            not isinstance(getattr(view, "slice", None), ast.Tuple),
        )
        match parent:
            case ast.BinOp(op=ast.Mult(), left=left, right=right):
                is_kept = self._is_factor(module, right if view is left else left)
            case ast.BinOp(op=ast.Pow()):
                is_kept = is_whole
            case ast.BinOp(op=ast.Div(), right=right):
                is_kept = is_whole and self._is_factor(module, right)
            case ast.Attribute(attr=word):
                is_kept = is_whole and word in _KEEP_OPERAND
            case _:
                name = self._project.names.callee(module, parent) or ""
                is_kept = is_whole and name.startswith("paddle.") and called_word(parent) in _KEEP_OPERAND
        return is_kept and isinstance(view, ast.Subscript) and _may_have_gradient(module, view)

    def _is_spoilt(self, module: Module, view: ast.expr, base: ast.expr) -> bool:
        """Whether `backward()` would refuse it, since its function goes on to write to what it looks into."""
        if not self._is_kept_for_gradient(module, view):
            return False
        source, function = module.source, module.function_of(view)
        return any(
            write.module.function_of(write.node) is function
            and write.module is module
            and (
                source.end(view) <= source.end(source.statement(write.node))
                or _share_a_loop(module, view, write.node)
            )
            for write in self._writes_to(module, self._wholes(module, base))
        ) and (self._is_tensor(module, base) or self._project.once(TensorUses).shows_tensor(module, base))

    def _shows(self, module: Module, view: ast.expr, base: ast.expr) -> bool:
        """Whether it is written to, or what it looks into is while it is still in use."""
        if Place(module, view, int(called_word(view) == "unbind")) in self._writes:
            return not self._is_used_up(module, base)
        is_whole = self._base(module, module.source.parents[view]) is not view
        return is_whole and self._sees_later_write(module, view, base)

    def _sees_later_write(self, module: Module, view: ast.expr, base: ast.expr) -> bool:
        source, function = module.source, module.function_of(view)
        if not self._may_outlive_statement(module, view):
            return False
        wholes = self._wholes(module, base)
        writes = self._writes_to(module, wholes)
        calls = module.nodes_in(function, ast.Call)
        if self._looks_into_parameter(module, base):
            writes += self._updates
        moments = [w.node for w in writes if w.module is module and module.function_of(w.node) is function]
        elsewhere = [write for write in writes if write.node not in moments]
        if not (moments or elsewhere):
            return False
        uses = reachable([view], lambda node: self._passed_on(module, node))
        is_kept = any(self._is_kept(module, use) for use in uses)
        if is_kept and _comes_from_outside(module, wholes[-1]):
            if any(getattr(w.module.function_of(w.node), "name", "") != "__init__" for w in elsewhere):
                return True
        if writers := functions_reaching(self._project, [(w.module, w.node) for w in elsewhere]):
            moments += [c for c in calls if any(f in writers for _, f in callees(self._project, module, c))]
        last = len(source.text) if is_kept else max(map(source.start, uses))
        return any(
            (source.end(view) <= source.start(statement) and source.end(statement) <= last)
            or (isinstance(source.parents[moment], ast.Tuple) and statement is source.statement(view))
            or (is_kept and _share_a_loop(module, view, moment))
            for moment, statement in zip(moments, map(source.statement, moments), strict=True)
        )

    @cached_property
    def _writes(self) -> dict[Place, list[_Write]]:
        """The writes in place, under each place that what they write to has passed through."""
        found: dict[Place, list[_Write]] = {}
        for module in filter(self._project.belongs_to_paddle, self._project.modules.near(self._family)):
            for write in _writes_in(self._project.names, module):
                if self._may_be_to_tensor(write):
                    for place in self._origins(module, write.target):
                        found.setdefault(place, []).append(write)
        return found

    @cached_property
    def _updates(self) -> list[_Write]:
        """The calls that write to parameters."""
        return [
            _Write(module, call, call.func)
            for module in self._project.modules.near(self._family)
            for word in sorted(_UPDATE)
            for call in module.calls_by_name.get(word, ())
        ]

    def _may_be_to_tensor(self, write: _Write) -> bool:
        """Out of sight, `table[key] = x` is taken to fill a dict, unless the key is a number."""
        module, node, target = write
        value = self._value(module, target)
        if value & TENSORS or not value >= UNKNOWN:
            return bool(value & TENSORS)
        is_by_key = isinstance(getattr(node, "slice", None), ast.Name | ast.Attribute)
        return (
            not is_by_key
            or self._project.once(TensorUses).shows_tensor(module, target)
            or self._is_filled_by_position(write)
        )

    def _is_filled_by_position(self, write: _Write) -> bool:
        module, node, target = write
        position = self._value(module, getattr(node, "slice", node))
        return is_number(position) and self._tensors.may_be_tensor(module, target)

    def _writes_to(self, module: Module, wholes: list[ast.expr]) -> list[_Write]:
        places = (place for whole in wholes for place in self._origins(module, whole) if not place.depth)
        found = [write for place in places for write in self._writes.get(place, ())]
        # No assignment in sight connects two mentions of `layer.weight`.
        texts = {module.source.segment(whole) for whole in wholes if not isinstance(whole, ast.Name)}
        function = module.function_of(wholes[0])
        found += [
            w for text in texts for w in self._project.once(_writes_by_text, module).get((function, text), ())
        ]
        return [*dict.fromkeys(found)]

    @memoized
    def _origins(self, module: Module, node: ast.expr) -> list[Place]:
        return reachable([Place(module, node)], self._with_same_memory)

    @memoized
    def _with_same_memory(self, place: Place) -> list[Place]:
        """One step back, as it was in 2.4."""
        module, node, depth = place
        if isinstance(node, ast.Call) and called_word(node) in _KEEP_MEMORY:
            return [Place(module, operand, depth) for operand in [self._operand(module, node)] if operand]
        if depth and isinstance(node, ast.expr) and self._is_tensor(module, node):
            return []
        return [p for p in sources(self._project, place) if 0 <= p.depth <= _DEEPEST_NESTING]

    def _wholes(self, module: Module, node: ast.expr) -> list[ast.expr]:
        """For `x[1:][0]`: itself, `x[1:]` and `x`."""
        return reachable([node], lambda part: filter(None, [self._base(module, part)]))

    def _looks_into_parameter(self, module: Module, node: ast.expr) -> bool:
        return any(
            module.source.segment(whole).endswith(_PARAMETERS)
            or is_parameter(self._project, self._origins(module, whole))
            for whole in self._wholes(module, node)
        )

    def _is_tensor(self, module: Module, node: ast.expr) -> bool:
        is_read = not isinstance(getattr(node, "ctx", None), ast.Store)
        return is_read and NOTHING < self._value(module, node) <= TENSORS

    def _may_outlive_statement(self, module: Module, view: ast.expr) -> bool:
        return bool(self._passed_on(module, view)) or self._is_kept(module, view)

    def _is_kept(self, module: Module, node: ast.expr, room: int = _DEEPEST_CALL) -> bool:
        """Whether it outlives its variables: as a result, in a field or a container, or in a callee."""
        match user := module.source.holder(node):
            case ast.Assign(targets=[ast.Subscript(value=table, slice=key), *_]):
                return isinstance(literal(key), str) or (
                    isinstance(table, ast.Name)
                    and isinstance(assigned_value(module, table), ast.Dict | ast.List)
                )
            case ast.Assign(targets=[first, *_]):
                return isinstance(first, ast.Attribute)
            case ast.Call() if user.func is not node:
                return called_word(user) in _COLLECT or (
                    room > 0 and self._callee_keeps(module, user, node, room)
                )
        return isinstance(user, ast.Return | ast.Yield)

    def _callee_keeps(self, module: Module, call: ast.Call, argument: ast.expr, room: int) -> bool:
        for function in self._project.call_graph.called_functions(module, call):
            home = function.module
            assert isinstance(function.node, ast.FunctionDef)
            for parameter in function.node.args.args:
                if passed_for(home, parameter, call) is argument:
                    uses: list[ast.expr] = [*home.scopes.uses.get(parameter, ())]
                    if any(
                        self._is_kept(home, u, room - 1)
                        for u in reachable(uses, partial(self._passed_on, home))
                    ):
                        return True
        return False

    def _passed_on(self, module: Module, node: ast.expr) -> list[ast.expr]:
        """The next expressions of its function that have its memory, or hold it."""
        match parent := module.source.parents[node]:
            case ast.Attribute(attr=word) if word in _KEEP_MEMORY:
                return [*filter(None, [module.source.call_of(parent)])]
            case ast.Call() if called_word(parent) in _KEEP_MEMORY:
                return [parent] if self._operand(module, parent) is node else []
            case ast.Subscript(value=owner) | ast.ListComp(elt=owner) if owner is node:
                return [parent]
            case ast.List() | ast.Tuple() | ast.Dict() | ast.BoolOp():
                return [parent]
            case ast.IfExp(test=test) if test is not node:
                return [parent]
            case ast.comprehension(target=target, iter=given) if given is node:
                return [use for name in walk(target) for use in module.scopes.uses.get(name, ())]
            case ast.Assign(targets=[target], value=given) | ast.For(target=target, iter=given) if (
                given is node
            ):
                return [use for name in walk(target) for use in module.scopes.uses.get(name, ())]
        return []

    def _base(self, module: Module, node: ast.AST) -> ast.expr | None:
        """What the expression is a view of, if that is a tensor."""
        match node:
            case ast.Subscript(ctx=ast.Load(), slice=index) if not isinstance(literal(index), str):
                if any(self._gathers(module, part) for part in getattr(index, "elts", [index])):
                    return None
                # `x[:]` was the tensor itself.
                return None if isinstance(index, ast.Slice) and not children(index) else node.value
            case ast.Attribute(ctx=ast.Load(), attr="T"):
                return node.value
            case ast.Call(func=ast.Attribute(attr=word)) if word in _MAKE_VIEWS:
                return self._operand(module, node)
        return None

    def _gathers(self, module: Module, index: ast.expr) -> bool:
        """A mask or a range of positions still gives a copy."""
        made = assigned_value(module, index) or index
        is_range = self._project.names.callee(module, made) == "paddle.arange"
        return is_range or isinstance(made, ast.Compare | ast.List)

    def _operand(self, module: Module, call: ast.Call) -> ast.expr | None:
        """Of one of Paddle's functions, or of the method of that name."""
        name = self._project.names.external(module, call.func)
        if name is None:
            return getattr(call.func, "value", None)
        return next(iter(call.args), None) if "paddle" in name else None

    def _is_used_up(self, module: Module, base: ast.expr) -> bool:
        """Whether it is a new result, and this is the only use of its elements."""
        scopes, parents = module.scopes, module.source.parents
        if isinstance(base, ast.Name) and (made := assigned_value(module, base)):
            uses = [
                u for u in scopes.uses[scopes.reaching[base][0]] if getattr(parents[u], "attr", "") != "shape"
            ]
            return len(uses) == 1 and made.lineno < base.lineno and self._is_used_up(module, made)
        if not isinstance(base, ast.Call):
            return isinstance(base, ast.BinOp)
        if called_word(base) in _MAKE_VIEWS | _KEEP_MEMORY:
            return (operand := self._operand(module, base)) is not None and self._is_used_up(module, operand)
        return (self._project.names.callee(module, base) or "").startswith("paddle.")

    def _may_be_tensor(self, module: Module, base: ast.expr) -> bool:
        """What is out of sight counts by its origin or its use, or if Paddle code slices it by axes."""
        value = self._value(module, base)
        if any(isinstance(atom, Fields) for atom in value):
            return False
        if value & TENSORS or self._looks_into_parameter(module, base):
            return True
        if not value >= UNKNOWN or value & ARRAY:
            return False
        return self._tensors.may_be_tensor(module, base)


def _writes_in(names: Names, module: Module) -> Iterator[_Write]:
    for node in module.source.nodes(ast.Subscript):
        if isinstance(node.ctx, ast.Store) and not isinstance(literal(node.slice), str):
            yield _Write(module, node, node.value)
    for word, calls in module.calls_by_name.items():
        if word in _WRITE or (word.endswith("_") and not word.startswith("_") and word not in _ONLY_RESHAPE):
            for call in calls:
                if not names.callee(module, call) and isinstance(call.func, ast.Attribute):
                    yield _Write(module, call, call.func.value)
                elif call.args and (names.callee(module, call) or "").startswith("paddle."):
                    yield _Write(module, call, call.args[0])
    for call in module.calls_by_name.get("assign", ()):
        if names.callee(module, call) == "paddle.assign" and (output := passed_in_sight(call, "x output")):
            yield _Write(module, call, output)


def _writes_by_text(project: Project, module: Module) -> dict[tuple[ast.AST | None, str], list[_Write]]:
    return grouped(
        _writes_in(project.names, module),
        lambda w: (module.function_of(w.node), module.source.segment(w.target)),
    )


def _taken_apart(module: Module) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each loop's variable, and each tuple that is assigned to, with what it gets the items of."""
    yield from ((loop.target, loop.iter) for loop in module.source.nodes(ast.For))
    yield from ((loop.target, loop.iter) for loop in module.source.nodes(ast.comprehension))
    for statement in module.source.nodes(ast.Assign):
        if isinstance(statement.targets[0], ast.Tuple):
            yield statement.targets[0], statement.value


def _may_have_gradient(module: Module, node: ast.AST) -> bool:
    decorators = getattr(module.function_of(node), "decorator_list", [])
    return "no_grad" not in map(called_word, [*module.source.contexts(node), *decorators])


def _comes_from_outside(module: Module, node: ast.expr) -> bool:
    """Whether other functions can still reach it when this one has ended."""
    bindings = module.scopes.reaching.get(node, ()) if isinstance(node, ast.Name) else ()
    return isinstance(node, ast.Attribute) or any(
        isinstance(b, ast.arg) or module.function_of(b) is not module.function_of(node) for b in bindings
    )


def _share_a_loop(module: Module, one: ast.AST, other: ast.AST) -> bool:
    loops = {node for node in module.source.ancestors(one) if isinstance(node, ast.For | ast.While)}
    return not loops.isdisjoint(module.source.ancestors(other))
