"""Gives back the shape [1] of 2.0 to 2.4, at the places where code can tell it from shape []."""

import ast
from collections.abc import Collection
from functools import cached_property

from ..analysis import zero_dim
from ..analysis.public_results import PublicResults, assigned_value
from ..analysis.values import ARRAY, UNKNOWN, Fields, Many, Value, elements
from ..analysis.zero_dim import ELEMENT, ITEM, MAYBE, RESULT, TENSOR, TENSORS, VECTOR, ZERO_DIM
from ..engine.rewrite import Rewrite
from ..syntax.binder import NOT_LITERAL, literal, passed_in_sight
from ..syntax.code import Code
from .library_mode import libraries_of

_JOINS = {"paddle.stack", "paddle.concat", "paddle.to_tensor"}
_JOINS |= {f"numpy.{name}" for name in ("array", "asarray", "stack", "concatenate")}
# As functions of their first argument, and as methods
_ADDS_AXIS = {"unsqueeze", "tile"}
_NEEDS_AXIS = set("shape ndim dim transpose split topk unbind mm matmul".split())
_LARGER = {TENSOR, VECTOR, *ARRAY}
_TAKES_INDEX = {"paddle.gather", "paddle.index_select"}
_TAKES_NUMBER = {f"builtins.{name}" for name in ("float", "int", "bool", "print", "str")} | {"numpy.mean"}


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    if project.versions.of(module).release == "2.4" and project.belongs_to_paddle(module):
        _ZeroDim(rewrite).apply()


class _ZeroDim:
    def __init__(self, rewrite: Rewrite) -> None:
        self.rewrite = rewrite
        self.module = rewrite.module
        self.parents = rewrite.source.parents
        self.inference = rewrite.project.once(PublicResults, rewrite.options.distributed_from)
        self.wrapped: set[ast.AST] = set()

    def _value(self, node: ast.expr) -> Value:
        return self.inference.value(self.module, node)

    def _callee(self, call: ast.AST) -> str:
        names = self.rewrite.project.names
        return (isinstance(call, ast.Call) and names.external(self.module, call.func)) or ""

    def apply(self) -> None:
        source = self.rewrite.source
        for result, kinds in self.inference.results(self.module).items():
            self._keep_axis(result, kinds)
        for member in source.nodes(ast.Attribute):
            self._member(member)
        for subscript in source.nodes(ast.Subscript):
            self._subscript(subscript)
        for call in source.nodes(ast.Call):
            self._call(call)
        loops: list[ast.For | ast.comprehension] = [*source.nodes(ast.For), *source.nodes(ast.comprehension)]
        for loop in loops:
            self._keep_axis_if_single(loop.iter)
        for call in libraries_of(self.rewrite).executor_runs(self.module):
            self._fetch(call)

    def _member(self, member: ast.Attribute) -> None:
        owner, is_array = member.value, member.attr == "numpy"
        if zero_dim.first_of_array(self.module, owner):
            # Arrays and tables have `tolist()` too.
            self._keep_axis(owner, {*ZERO_DIM, MAYBE, *(UNKNOWN if is_array else ())}, is_tensor=is_array)
        elif member.attr in ("numpy", "tolist") and not self._is_used_as_number(self.parents[member]):
            self._keep_axis(owner, ZERO_DIM, is_tensor=is_array)
        elif isinstance(member.ctx, ast.Load):
            self._shape_operation(member.attr, owner)

    def _shape_operation(self, name: str, operand: ast.expr) -> None:
        if name in _ADDS_AXIS:
            self._keep_axis(operand, {RESULT, ELEMENT})
        elif name in _NEEDS_AXIS:
            self._keep_axis_if_single(operand)

    def _subscript(self, subscript: ast.Subscript) -> None:
        if literal(subscript.slice) in (0, -1):
            if not any(isinstance(atom, Fields | Many) for atom in self._value(subscript.value)):
                self._keep_axis(subscript.value, {RESULT, ELEMENT})
        elif isinstance(subscript.slice, ast.Slice):
            self._keep_axis_if_single(subscript.value)
        elif isinstance(subscript.ctx, ast.Load) and self._is_one_index(subscript.slice):
            # Such an index took its axis away, as a 0-D one does now.
            self.rewrite.wrap(subscript.slice, "x.reshape([])")
            self.rewrite.wrap(subscript, "fluid_compat.keep_one_dimension(x)")

    def _is_one_index(self, index: ast.expr) -> bool:
        match assigned_value(self.module, index) or index:
            case ast.Call(args=[ast.List(elts=[_]), *_]) as call if self._callee(call) == "paddle.to_tensor":
                return self._value(call) == {VECTOR}
        return False

    def _call(self, call: ast.Call) -> None:
        callee, first = self._callee(call), passed_in_sight(call, "x")
        if callee in _TAKES_INDEX and (index := passed_in_sight(call, "x index")):
            self._keep_axis(index, ZERO_DIM, is_tensor=True)
        elif callee == "paddle.dot" and getattr(self.parents[call], "attr", None) != "unsqueeze":
            if not self._is_used_as_number(call):
                self.rewrite.wrap(call, "x.unsqueeze(-1)")
        elif first and callee in _JOINS:
            self._items(call, first)
        elif first and callee == "builtins.len":
            self._keep_axis_if_single(first)
        elif first:
            self._shape_operation(callee.removeprefix("paddle."), first)

    def _items(self, call: ast.Call, joined: ast.expr) -> None:
        # The others also take arrays and numbers.
        is_tensor = self._callee(call) in ("paddle.stack", "paddle.concat")
        kinds = {*ZERO_DIM, MAYBE, ITEM} if is_tensor else {RESULT, ELEMENT}
        axis = passed_in_sight(call, "x axis")
        if self._callee(call) == "paddle.concat" and axis and literal(axis) not in (0, -1, NOT_LITERAL):
            return
        if isinstance(joined, ast.List | ast.Tuple | ast.ListComp):
            for item in [joined.elt] if isinstance(joined, ast.ListComp) else joined.elts:
                self._keep_axis(item, kinds, is_tensor)
            return
        lists = frozenset(atom for atom in self._value(joined) if isinstance(atom, Fields | Many))
        items = elements(lists)
        if items & kinds:
            keep = "paddle.atleast_1d" if is_tensor or items <= TENSORS else "fluid_compat.keep_one_dimension"
            self.rewrite.editor.wrap(
                joined,
                lambda code: Code(f"[{self.rewrite.spell(joined, keep)}(item) for item in {code.as_atom}]"),
            )

    def _fetch(self, call: ast.Call) -> None:
        fetched = passed_in_sight(call, "program feed fetch_list")
        if fetched is None or not self.rewrite.project.versions.shows_2(self.module):
            return
        items = elements(self._value(fetched))
        if (items & ZERO_DIM or not items <= TENSORS) and not self._is_used_as_number(call, depth=1):
            if self._family_reduces:
                self.rewrite.wrap(call, "fluid_compat.with_one_dimension(x)")

    @cached_property
    def _family_reduces(self) -> bool:
        """Whether a 2.x call that can give a 0-D result is in sight at all."""
        project = self.rewrite.project
        return any(
            RESULT in self.inference.value_as_written(module, call)
            for module in project.modules.closure(self.module)
            for node in project.names.paddle_names(module)
            if isinstance(call := module.source.parents[node], ast.Call) and call.func is node
        ) or any(name.endswith("Loss") for name in project.words_near(self.module).called)

    def _is_used_as_number(self, node: ast.AST, depth: int = 0) -> bool:
        """Whether each use only shows or converts the number. With `depth` 1 the node is a list of them."""
        parent = self.parents[node]
        match parent:
            case ast.Expr() | ast.FormattedValue() | ast.Compare():
                return True
            case ast.Subscript() if depth:
                return self._is_used_as_number(parent)
            case ast.Assign(targets=[ast.Name() as target]):
                return self._holds_for_uses(target, depth)
            case ast.Assign(targets=[ast.Tuple(elts=targets) | ast.List(elts=targets)]) if depth:
                return all(self._holds_for_uses(target, 0) for target in targets)
            case ast.Attribute():
                return parent.attr in ("item", "backward", "mean", "sum")
            case ast.Tuple():
                return _is_formatting(self.parents[parent])
            case ast.Call(func=ast.Attribute(attr="format")):
                return True
        return _is_formatting(parent) or self._callee(parent) in _TAKES_NUMBER

    def _holds_for_uses(self, target: ast.expr, depth: int) -> bool:
        uses = self.module.scopes.uses.get(target, [])
        return isinstance(target, ast.Name) and all(
            not isinstance(self.parents[use], ast.Assign) and self._is_used_as_number(use, depth)
            for use in uses
        )

    def _keep_axis_if_single(self, node: ast.expr) -> None:
        """For uses that are meant for several elements, such as a loop: a mere "perhaps" is then a "no"."""
        if not any(isinstance(atom, Fields | Many) or atom in _LARGER for atom in self._value(node)):
            self._keep_axis(node, {RESULT, ELEMENT})

    def _keep_axis(self, node: ast.expr, kinds: Collection[object], is_tensor: bool = False) -> None:
        """`is_tensor` is for a use that takes nothing else."""
        if isinstance(node, ast.Starred | ast.Constant) or not isinstance(
            getattr(node, "ctx", ast.Load()), ast.Load
        ):
            return
        value, made = self.inference.value_as_written(self.module, node), assigned_value(self.module, node)
        if value.isdisjoint(kinds) or "paddle.atleast_1d" in map(self._callee, (node, made or node)):
            return
        is_surely_tensor = value <= TENSORS
        is_tensor = is_surely_tensor or (is_tensor and value.isdisjoint(ARRAY) and self._has_only_paddle)
        # One edit then serves all the uses. But an index of shape [1] would now keep its axis.
        if made and value.isdisjoint([ELEMENT, MAYBE, ITEM]) and is_tensor == is_surely_tensor:
            node = made
        if self.wrapped.isdisjoint([node, made]):
            self.wrapped.add(node)
            self.rewrite.wrap(
                node, "paddle.atleast_1d(x)" if is_tensor else "fluid_compat.keep_one_dimension(x)"
            )

    @cached_property
    def _has_only_paddle(self) -> bool:
        """Other frameworks' tensors have `numpy()` too."""
        return self.rewrite.project.words_in(self.module).names.isdisjoint(["torch", "tf", "tensorflow"])


def _is_formatting(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod) and isinstance(node.left, ast.Constant)
    )
