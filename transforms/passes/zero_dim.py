"""Gives back the shape [1] of 2.0 to 2.4, at the places where code can tell it from shape []."""

import ast
from collections.abc import Collection, Iterator
from functools import cached_property

from ..analysis import zero_dim
from ..analysis.values import ARRAY, UNKNOWN, Fields, Many, Value, elements
from ..analysis.zero_dim import ELEMENT, ITEM, MAYBE, RESULT, RESULT_IF_TENSOR, TENSORS, VECTOR, ZERO_DIM
from ..engine.rewrite import Rewrite
from ..syntax.binder import NOT_LITERAL, literal, passed_in_sight
from ..syntax.code import Code
from .library_mode import libraries_of

_JOINS = {"paddle.stack", "paddle.concat", "paddle.to_tensor"}
_JOINS |= {f"numpy.{name}" for name in ("array", "asarray", "stack", "concatenate")}
# As functions of their first argument, and as methods
_NEEDS_AXIS = {
    "shape",
    "ndim",
    "dim",
    "unsqueeze",
    "transpose",
    "split",
    "tile",
    "topk",
    "unbind",
    "mm",
    "matmul",
}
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
        self.wrapped: set[ast.AST] = set()

    def _value(self, node: ast.expr) -> Value:
        return self.rewrite.project.versions.zero_dim.value(self.module, node)

    def _callee(self, call: ast.AST) -> str:
        names = self.rewrite.project.names
        return (isinstance(call, ast.Call) and names.external(self.module, call.func)) or ""

    def apply(self) -> None:
        source = self.rewrite.source
        for member in source.nodes(ast.Attribute):
            self._member(member)
        for subscript in source.nodes(ast.Subscript):
            self._subscript(subscript)
        for call in source.nodes(ast.Call):
            self._call(call)
        loops: list[ast.For | ast.comprehension] = [*source.nodes(ast.For), *source.nodes(ast.comprehension)]
        for loop in loops:
            self._keep_axis(loop.iter, {RESULT, ELEMENT})
        for call in libraries_of(self.rewrite).executor_runs(self.module):
            self._fetch(call)
        if libraries_of(self.rewrite).is_open(self.module) or libraries_of(self.rewrite).top_package(
            self.module
        ):
            for function in source.nodes(ast.FunctionDef):
                self._results(function)

    def _member(self, member: ast.Attribute) -> None:
        owner = member.value
        if zero_dim.first_of_array(self.module, owner):
            self._keep_axis(owner, {*ZERO_DIM, MAYBE, *UNKNOWN}, is_tensor=True)
        elif member.attr in ("numpy", "tolist") and not self._is_used_as_number(self.parents[member]):
            self._keep_axis(owner, ZERO_DIM, is_tensor=True)
        elif member.attr in _NEEDS_AXIS and isinstance(member.ctx, ast.Load):
            self._keep_axis(owner, {RESULT, ELEMENT})

    def _subscript(self, subscript: ast.Subscript) -> None:
        if literal(subscript.slice) in (0, -1) or isinstance(subscript.slice, ast.Slice):
            self._keep_axis(subscript.value, {RESULT, ELEMENT})
        elif isinstance(subscript.ctx, ast.Load) and self._is_one_index(subscript.slice):
            # Such an index took its axis away, as a 0-D one does now.
            self.rewrite.wrap(subscript.slice, "x.reshape([])")
            self.rewrite.wrap(subscript, "fluid_compat.keep_one_dimension(x)")

    def _is_one_index(self, index: ast.expr) -> bool:
        match self._assigned(index) or index:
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
        elif first and (callee == "builtins.len" or callee.removeprefix("paddle.") in _NEEDS_AXIS):
            self._keep_axis(first, {RESULT, ELEMENT})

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
            RESULT in project.versions.zero_dim.value(module, call)
            for module in project.modules.closure(self.module)
            for node in project.names.paddle_names(module)
            if isinstance(call := module.source.parents[node], ast.Call) and call.func is node
        ) or any(name.endswith("Loss") for name in project.words_near(self.module).called)

    def _results(self, function: ast.FunctionDef) -> None:
        """Callers that are out of sight may rely on the shape."""
        if function.name.startswith("_") and function.name != "__call__":
            return
        names = self.rewrite.project.names.paddle_names(self.module)
        has_tensors = function.name == "forward" or any(self.module.function_of(n) is function for n in names)
        for statement in self.module.nodes_in(function, ast.Return):
            for result in self._parts(statement.value):
                if not self._is_passed_on(result):
                    self._keep_axis(result, {RESULT, RESULT_IF_TENSOR} if has_tensors else {RESULT})

    def _parts(self, node: ast.expr | None) -> Iterator[ast.expr]:
        """What is returned, alone or in a container that the function fills."""
        if isinstance(node, ast.Tuple | ast.List | ast.Dict):
            for item in node.values if isinstance(node, ast.Dict) else node.elts:
                yield from self._parts(item)
        elif (
            isinstance(node, ast.Name)
            and isinstance(made := self._assigned(node), ast.Dict | ast.List | ast.Call)
            and any(isinstance(atom, Fields | Many) for atom in self._value(node))
        ):
            yield from (
                self._parts(made) if not isinstance(made, ast.Call) else (k.value for k in made.keywords)
            )
            for use in self.module.scopes.uses[self.module.scopes.reaching[node][0]]:
                match self.parents[self.parents[use]]:
                    case ast.Assign(targets=[ast.Subscript(value=owner)], value=item) if owner is use:
                        yield item
                    case ast.Call(func=ast.Attribute(value=owner, attr="append"), args=[item]) if (
                        owner is use
                    ):
                        yield item
        elif node is not None:
            yield node

    def _is_passed_on(self, node: ast.expr) -> bool:
        """Whether it is the result of a public function of the project, which has kept the shape itself."""
        made = self._assigned(node) or node
        if not isinstance(made, ast.Call) or self._callee(made):
            return False
        if isinstance(made.func, ast.Attribute) and not self._value(made.func.value).isdisjoint(
            {*TENSORS, *UNKNOWN}
        ):
            return False
        targets = self.rewrite.project.call_graph.targets(self.module, made.func)
        return bool(targets) and not any(
            getattr(target.node, "name", "_").startswith("_") for target in targets
        )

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

    def _assigned(self, node: ast.expr) -> ast.expr | None:
        """The one value that a variable can have here."""
        match self.module.scopes.reaching.get(node, ()) if isinstance(node, ast.Name) else ():
            case [binding] if isinstance(statement := self.parents[binding], ast.Assign):
                return statement.value
            case [binding] if isinstance(targets := self.parents[binding], ast.Tuple):
                values = getattr(self.parents[targets], "value", None)
                if isinstance(values, ast.Tuple) and len(values.elts) == len(targets.elts):
                    return values.elts[[*map(id, targets.elts)].index(id(binding))]
        return None

    def _keep_axis(self, node: ast.expr, kinds: Collection[object], is_tensor: bool = False) -> None:
        if isinstance(node, ast.Starred | ast.Constant) or not isinstance(
            getattr(node, "ctx", ast.Load()), ast.Load
        ):
            return
        value = self._value(node)
        if value.isdisjoint(kinds) or self._callee(node) == "paddle.atleast_1d":
            return
        is_tensor = (is_tensor and value.isdisjoint(ARRAY)) or value <= TENSORS
        # One edit then serves all the uses. But an index of shape [1] would now keep its axis.
        if value.isdisjoint([ELEMENT, MAYBE, ITEM]):
            node = self._assigned(node) or node
        if node not in self.wrapped and self._callee(node) != "paddle.atleast_1d":
            self.wrapped.add(node)
            self.rewrite.wrap(
                node, "paddle.atleast_1d(x)" if is_tensor else "fluid_compat.keep_one_dimension(x)"
            )


def _is_formatting(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod) and isinstance(node.left, ast.Constant)
    )
