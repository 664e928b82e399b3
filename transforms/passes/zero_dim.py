"""Gives back the shape [1] of 2.0 to 2.4, at the places where code can tell it from shape []."""

import ast
import re
from collections.abc import Collection
from functools import cached_property, partial

from ..analysis import zero_dim
from ..analysis.escapes import escaping
from ..analysis.modules import Module
from ..analysis.project import Project
from ..analysis.public_results import PublicResults, assigned_value, is_collected, items_put_in
from ..analysis.tensor_uses import TensorUses
from ..analysis.values import (
    ARRAY,
    NOTHING,
    UNKNOWN,
    Fields,
    Many,
    Value,
    containers,
    elements,
    is_number,
    one,
)
from ..analysis.zero_dim import (
    BARE,
    BARE_IF_TENSOR,
    CALLED,
    ELEMENT,
    ITEM,
    MAYBE,
    RESULT,
    TENSOR,
    TENSORS,
    UNSEEN,
    VECTOR,
    ZERO_DIM,
)
from ..engine.rewrite import Rewrite
from ..syntax.binder import NOT_LITERAL, argument_values, literal, passed_in_sight
from ..syntax.code import Code
from ..syntax.source import called_word, walk
from .static_mode.library_mode import libraries_of

JOINS = {"paddle.stack", "paddle.concat", "paddle.to_tensor"}
JOINS |= {f"numpy.{name}" for name in ("array", "asarray", "stack", "concatenate")}
# As functions of their first argument, and as methods
ADDS_AXIS = {"unsqueeze", "tile"}
NEEDS_AXIS = set("shape ndim dim transpose split topk unbind mm matmul".split())
_LARGER = {TENSOR, VECTOR, *ARRAY}
# The second parameter of each needs an axis.
TAKES_VECTOR = {
    **dict.fromkeys(["gather", "gather_nd", "index_select", "scatter", "scatter_"], "index"),
    **dict.fromkeys(["nn.functional.cross_entropy", "nn.functional.nll_loss"], "label"),
    "take_along_axis": "indices",
    "tile": "repeat_times",
}
# What they give has axes, whatever they are called on.
_SHAPING = set("reshape unsqueeze flatten transpose tile expand squeeze split chunk unbind".split())
_GIVES_MASK = re.compile(r"logical_\w+|is(nan|inf|finite)|\w*(equal|than)|all|any")
_TAKES_NUMBER = {f"builtins.{name}" for name in ("float", "int", "bool", "print", "str")} | {"numpy.mean"}
# These methods of paddle.Model give each loss as an array.
_STEPS_OF_MODEL = ("train_batch", "eval_batch")
_DEEPEST = 6
# The axes along which items of one element could be joined
_AXES_OF_SINGLES = {"paddle.stack": (0, 1, -1, -2), "paddle.concat": (0, -1)}
_MAY_BE_RESULTS = ast.Name | ast.Call | ast.BinOp | ast.UnaryOp | ast.Attribute | ast.Subscript
_BOTH_KINDS = (
    "some items here had shape [1] until 2.4 and others had [], and all have [] now. "
    "Put paddle.atleast_1d round the reductions and elements, where they are made."
)
_BESIDE_STEP = (
    "beside a slice with a step, 2.4.2 failed to take away the axis of a number. 2.6 takes it away."
)


def shapes_of(rewrite: Rewrite) -> PublicResults:
    return rewrite.project.once(PublicResults, rewrite.options.distributed_from)


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    if project.ran_on_2_4(module):
        _ZeroDim(rewrite).apply()


class _ZeroDim:
    def __init__(self, rewrite: Rewrite) -> None:
        self.rewrite = rewrite
        self.module = rewrite.module
        self.parents = rewrite.source.parents
        self.inference = shapes_of(rewrite)
        self.uses = rewrite.project.once(TensorUses)
        self.shows_tensor = partial(self.uses.shows_tensor, rewrite.module)
        self.wrapped: set[ast.AST] = set()
        self.indexed: set[ast.AST] = set()

    def _value(self, node: ast.expr) -> Value:
        return self.inference.value(self.module, node)

    def _callee(self, call: ast.AST) -> str:
        return self.rewrite.project.names.callee(self.module, call) or ""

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
        for value in escaping(self.rewrite.project, self.inference, self.module):
            for part, kinds in self.inference.leaving(self.module, value):
                if isinstance(part, _MAY_BE_RESULTS):
                    self._keep_axis(part, kinds)
        loops: list[ast.For | ast.comprehension] = [*source.nodes(ast.For), *source.nodes(ast.comprehension)]
        for loop in loops:
            self._keep_axis_if_single(loop.iter)
        for call in libraries_of(self.rewrite).executor_runs(self.module):
            self._fetch(call)
        for step in _STEPS_OF_MODEL:
            for call in self.module.calls_by_name.get(step, ()):
                self._model_step(call, step)

    def _member(self, member: ast.Attribute) -> None:
        owner, is_array = member.value, member.attr == "numpy"
        if isinstance(owner, ast.Subscript) and self._shows_axes(owner):
            return
        if zero_dim.first_of_array(self.module, owner):
            # Arrays and tables have `tolist()` too.
            self._keep_axis(
                owner, {*ZERO_DIM, MAYBE, *((UNSEEN, *UNKNOWN) if is_array else ())}, is_tensor=is_array
            )
        elif member.attr in ("numpy", "tolist") and not self._is_used_as_number(self.parents[member]):
            # Arrays are collected to be joined.
            is_joined = is_array and is_collected(self.module, self.parents[member])
            self._keep_axis(owner, {*ZERO_DIM, *((MAYBE, ITEM) if is_joined else ())}, is_tensor=is_array)
        elif isinstance(member.ctx, ast.Load):
            self._shape_operation(member.attr, owner)

    def _shape_operation(self, name: str, operand: ast.expr) -> None:
        if name in ADDS_AXIS:
            self._keep_axis(operand, {RESULT, ELEMENT})
        elif name in NEEDS_AXIS:
            self._keep_axis_if_single(operand)

    def _subscript(self, subscript: ast.Subscript) -> None:
        if literal(subscript.slice) in (0, -1):
            if not any(isinstance(atom, Fields | Many) for atom in self._value(subscript.value)):
                self._keep_axis(subscript.value, {RESULT, ELEMENT})
        elif isinstance(subscript.slice, ast.Slice):
            self._keep_axis_if_single(subscript.value)
        elif isinstance(subscript.ctx, ast.Load) and self._may_have_single_index(subscript):
            self._index_as_before(subscript)
        if isinstance(subscript.ctx, ast.Load) and self._picks_beside_step(subscript):
            self.rewrite.note(subscript, _BESIDE_STEP)

    def _picks_beside_step(self, subscript: ast.Subscript) -> bool:
        indices = subscript.slice.elts if isinstance(subscript.slice, ast.Tuple) else []
        steps = (index.step for index in indices if isinstance(index, ast.Slice))
        return (
            any(step and literal(step) != 1 for step in steps)
            and any(is_number(self._value(index)) for index in indices if not isinstance(index, ast.Slice))
            and (NOTHING < self._value(subscript.value) <= TENSORS or self.shows_tensor(subscript.value))
        )

    def _may_have_single_index(self, subscript: ast.Subscript) -> bool:
        """An index tensor of shape [1] took its axis away, as only a 0-D one does now."""
        indices = subscript.slice.elts if isinstance(subscript.slice, ast.Tuple) else [subscript.slice]
        indices = [index for index in indices if not isinstance(index, ast.Slice)]
        indices = [index for index in indices if not self._is_no_single_index(index)]
        owner = self._value(subscript.value) if indices else NOTHING
        if owner.isdisjoint(TENSORS | UNKNOWN) or (not owner <= TENSORS and self._is_by_key(subscript)):
            return False
        is_by_axes = isinstance(subscript.slice, ast.Tuple) and self.shows_tensor(subscript)
        is_tensor = owner <= TENSORS or is_by_axes or self.shows_tensor(subscript.value)
        return any(
            self._value(index) & {TENSOR, VECTOR, MAYBE, *(ARRAY | UNKNOWN if is_tensor else ())}
            or (self._value(index) >= UNKNOWN and self.uses.may_be_tensor(self.module, index))
            for index in indices
        )

    def _is_by_key(self, subscript: ast.Subscript) -> bool:
        """As in `for key in table: table[key]`, and in any loop over `keys()` or `items()`."""
        key = subscript.slice
        for binding in self.module.scopes.reaching.get(key, ()) if isinstance(key, ast.Name) else ():
            loop = self.parents[binding]
            if isinstance(loop, ast.Tuple) and loop.elts[0] is binding:
                loop = self.parents[loop]
            if isinstance(loop, ast.For | ast.comprehension):
                is_own = ast.dump(loop.iter) == ast.dump(subscript.value)
                return is_own or called_word(loop.iter) in ("keys", "items")
        return False

    def _is_mask(self, node: ast.expr, depth: int = 0) -> bool:
        match node:
            case ast.Compare() | ast.UnaryOp(op=ast.Invert()) | ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
                return True
            case ast.Call(func=ast.Attribute(attr=word, value=owner)):
                types = (
                    getattr(v, "id", None) or getattr(v, "attr", literal(v)) for v in argument_values(node)
                )
                is_shaped = word in _SHAPING and self._is_mask(owner, depth)
                return is_shaped or bool(_GIVES_MASK.fullmatch(word)) or "bool" in types
            case ast.Subscript(value=owner):
                return self._is_mask(owner, depth)
            case ast.Name() if depth < _DEEPEST:
                sources = [self.parents[binding] for binding in self.module.scopes.reaching.get(node, ())]
                return bool(sources) and all(
                    self._is_mask(source.value, depth + 1)
                    if isinstance(source, ast.Assign)
                    else isinstance(getattr(source, "op", None), ast.BitAnd | ast.BitOr)
                    for source in sources
                )
        return False

    def _is_no_single_index(self, index: ast.expr) -> bool:
        made = assigned_value(self.module, index) or index
        if self._is_mask(made):
            return True
        match made:
            case (
                ast.Constant()
                | ast.UnaryOp(operand=ast.Constant())
                | ast.Call(func=ast.Name(id="len" | "int" | "slice"))
            ):
                return True
            case ast.BinOp(left=left, right=right):
                # Sums of what is out of sight are positions.
                return self._value(left).union(self._value(right)).isdisjoint(TENSORS)
            case ast.Call(func=ast.Attribute(attr="to_tensor"), args=[ast.List(elts=items), *_]):
                return len(items) > 1
            case ast.Call(func=ast.Attribute(attr="randperm")):
                return True  # A shuffle is meant to keep the shape.
            case ast.Call(func=ast.Attribute(attr="arange"), args=[ast.Constant(value=count)]):
                return count != 1
        return False

    def _call(self, call: ast.Call) -> None:
        callee, first = self._callee(call), passed_in_sight(call, "x")
        word = callee.removeprefix("paddle.") if callee else getattr(call.func, "attr", "")
        if word in TAKES_VECTOR and (
            index := passed_in_sight(call, "x " * bool(callee) + TAKES_VECTOR[word])
        ):
            # Only `gather` takes a 0-D index without complaint.
            kinds: set[object] = {RESULT, ELEMENT}
            if word == "gather" and (callee or self._is_tensor_method(call)):
                kinds |= {*ZERO_DIM, MAYBE, ITEM, *(() if self._shows_axes(index) else (UNSEEN, *UNKNOWN))}
            self._keep_axis(index, kinds, is_tensor=word != "tile")
        if word == "register_buffer" and (buffer := passed_in_sight(call, "name tensor")):
            self._keep_axis_of_state(buffer)
        elif word == "create_parameter" and isinstance(like := passed_in_sight(call, "shape"), ast.Attribute):
            self._keep_axis_of_state(like.value)
        elif callee.startswith("paddle.distribution."):
            for parameter in argument_values(call):
                self._keep_axis(parameter, {RESULT, ELEMENT, MAYBE})
        elif first and (callee.endswith("functional.one_hot") or self._is_layer(call, callee)):
            self._keep_axis(first, {RESULT, ELEMENT})
        elif callee == "paddle.dot" or (word == "dot" and self._is_tensor_method(call)):
            if getattr(self.parents[call], "attr", None) != "unsqueeze" and not self._is_used_as_number(call):
                self.rewrite.wrap(call, "x.unsqueeze(-1)")
        elif first and callee in JOINS:
            self._items(call, first)
        elif first and callee == "builtins.len":
            self._keep_axis_if_single(first)
        elif first:
            self._shape_operation(callee.removeprefix("paddle."), first)

    def _keep_axis_of_state(self, node: ast.expr) -> None:
        """`set_state_dict` skips what an old checkpoint holds in another shape."""
        node = assigned_value(self.module, node) or node
        self._keep_axis(node, {RESULT, ELEMENT})
        if UNSEEN in self._value(node):
            for call in walk(node):
                if isinstance(call, ast.Call) and self._callee(call) == "paddle.to_tensor":
                    data = passed_in_sight(call, "data")
                    if data and self._may_be_setting(data) and not self.rewrite.editor.is_replaced(call.func):
                        self.rewrite.rename(call.func, "fluid_compat.to_tensor_as_before")

    def _may_be_setting(self, node: ast.expr) -> bool:
        """Whether it is a number that the code is given, such as a temperature, rather than data."""
        made = assigned_value(self.module, node) or node
        if isinstance(made, ast.BinOp):
            return self._may_be_setting(made.left) and self._may_be_setting(made.right)
        value = self._value(made)
        is_given = isinstance(made, ast.Name | ast.Attribute) and value == UNKNOWN
        return is_given or any(is_number(one(atom)) for atom in value)

    def _is_layer(self, call: ast.Call, callee: str) -> bool:
        return not callee and self._value(call.func) == {zero_dim.LAYER}

    def _is_tensor_method(self, call: ast.Call) -> bool:
        return isinstance(call.func, ast.Attribute) and NOTHING < self._value(call.func.value) <= TENSORS

    def _written_items(self, joined: ast.expr) -> list[ast.expr]:
        """The items of a list that is written out, or made and filled in this function."""
        made = assigned_value(self.module, joined) or joined
        if not isinstance(made, ast.List | ast.Tuple | ast.ListComp):
            return []
        items = [made.elt] if isinstance(made, ast.ListComp) else made.elts
        if isinstance(joined, ast.Name):
            return [*items, *items_put_in(self.module, joined)]
        return items

    def _shows_axes(self, node: ast.expr, depth: int = 0) -> bool:
        """Whether the way that it is made or used shows that it is not 0-D."""
        match node:
            case ast.BinOp(left=left, right=right):
                return self._shows_axes(left, depth) or self._shows_axes(right, depth)
            case ast.Subscript(slice=index):
                return any(isinstance(part, ast.Slice) for part in getattr(index, "elts", [index]))
            case ast.Call(func=ast.Attribute(attr=word, value=owner)):
                if word in zero_dim.ELEMENTWISE:
                    operands = node.args[:1] if self._callee(node) else [owner]
                    return any(self._shows_axes(operand, depth) for operand in operands)
                if word in _SHAPING:
                    return True
            case ast.Name() if depth < _DEEPEST:
                bindings = self.module.scopes.reaching.get(node, ())
                uses = (self.parents[use] for b in bindings for use in self.module.scopes.uses.get(b, ()))
                if any(isinstance(use, ast.Subscript) and self._shows_axes(use) for use in uses):
                    return True
                if (made := assigned_value(self.module, node)) and self._shows_axes(made, depth + 1):
                    return True
        return NOTHING < self._value(node) <= {TENSOR, VECTOR}

    def _items(self, call: ast.Call, joined: ast.expr) -> None:
        callee, axis = self._callee(call), passed_in_sight(call, "x axis")
        # The others also take arrays and numbers.
        is_tensor = callee in _AXES_OF_SINGLES
        if is_tensor and axis and literal(axis) not in (*_AXES_OF_SINGLES[callee], NOT_LITERAL):
            return
        # Beside a plain number, an item with an axis would make the array ragged.
        if not is_tensor and any(is_number(self._value(item)) for item in self._written_items(joined)):
            return
        if isinstance(joined, ast.List | ast.Tuple | ast.ListComp):
            for item in [joined.elt] if isinstance(joined, ast.ListComp) else joined.elts:
                self._keep_axis(item, self._single_items(call, self._value(item), [item]), is_tensor)
            return
        items = elements(containers(self._value(joined)))
        if items & self._single_items(call, items, self._written_items(joined)):
            keep = "paddle.atleast_1d" if is_tensor or items <= TENSORS else "fluid_compat.keep_one_dimension"
            self.rewrite.editor.wrap(
                joined,
                lambda code: Code(f"[{self.rewrite.spell(joined, keep)}(item) for item in {code.as_atom}]"),
            )

    def _single_items(self, call: ast.Call, value: Value, written: list[ast.expr]) -> Value:
        """The kinds of items that get an axis at the join itself."""
        callee = self._callee(call)
        if callee not in _AXES_OF_SINGLES:
            return frozenset([RESULT, ELEMENT])
        unsure = [item for item in written if not self._shows_axes(item)]
        if callee == "paddle.concat":
            # Features are joined along an axis that is named, and losses along the only one.
            may_be_losses = unsure and not passed_in_sight(call, "x axis")
            return ZERO_DIM | {MAYBE, ITEM, *((CALLED,) if may_be_losses else ())}
        # `stack` also took items of shape [] in 2.4, and those must not gain an axis.
        if value.isdisjoint({BARE, UNSEEN, *UNKNOWN}):
            return ZERO_DIM | {MAYBE}
        if BARE in value and value & {RESULT, ELEMENT}:
            self.rewrite.todo(call, _BOTH_KINDS)
        elif value & ZERO_DIM:
            return ZERO_DIM
        else:
            for item in unsure:
                self._keep_axis_where_made(item)
        return NOTHING

    def _keep_axis_where_made(self, node: ast.expr, depth: int = 0) -> None:
        """For a value that may be 0-D only because something out of sight is."""
        value, callee = self._value(node), self._callee(node)
        match node:
            case ast.BinOp():
                operands = [node.left, node.right]
            case ast.UnaryOp():
                operands = [node.operand]
            case ast.Call(func=ast.Attribute(attr=word, value=owner)) if word in zero_dim.ELEMENTWISE:
                operands = node.args[:1] if callee else [owner]
            case ast.Name() if depth < _DEEPEST and (made := assigned_value(self.module, node)):
                operands = [made]
            case _:
                operands = []
                if isinstance(node, ast.Subscript) and ITEM in value:
                    self._index_as_before(node)
                elif isinstance(node, ast.Call) and callee == "paddle.to_tensor" and UNSEEN in value:
                    if not self.rewrite.editor.is_replaced(node.func):
                        self.rewrite.rename(node.func, "fluid_compat.to_tensor_as_before")
                elif CALLED not in value or not self._may_call_bare:
                    self._keep_axis(node, {MAYBE, ITEM, CALLED}, is_tensor=not depth)
        for operand in operands:
            self._keep_axis_where_made(operand, depth + 1)

    @cached_property
    def _may_call_bare(self) -> bool:
        project = self.rewrite.project
        return project.once(_returns_bare, self.inference, project.modules.family[self.module])

    def _index_as_before(self, subscript: ast.Subscript) -> None:
        if subscript not in self.indexed:
            self.indexed.add(subscript)
            self.rewrite.wrap(subscript.value, "fluid_compat.OldIndexing(x)")

    def _fetch(self, call: ast.Call) -> None:
        fetched = passed_in_sight(call, "program feed fetch_list")
        if fetched is None or not self.rewrite.project.versions.shows_2(self.module):
            return
        items = elements(self._value(fetched))
        if (items & ZERO_DIM or not items <= TENSORS) and not self._is_used_as_number(call, depth=1):
            if self._family_reduces:
                self.rewrite.wrap(call, "fluid_compat.with_one_dimension(x)")

    def _model_step(self, call: ast.Call, step: str) -> None:
        project = self.rewrite.project
        if isinstance(self.parents[call], ast.Expr) or project.call_graph.targets(self.module, call.func):
            return
        if isinstance(call.func, ast.Attribute) and not project.call_graph.methods_named(self.module, step):
            self.rewrite.wrap(call, "fluid_compat.with_one_dimension(x)")

    @cached_property
    def _family_reduces(self) -> bool:
        """Whether a 2.x call that can give a 0-D result is in sight at all."""
        project = self.rewrite.project
        return any(
            RESULT in self.inference.value_as_written(module, call)
            for module in project.modules.closure(self.module)
            for node in project.names.paddle_names(module)
            if (call := module.source.call_of(node))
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
            case ast.ListComp():
                return self._callee(self.parents[parent]) in _TAKES_NUMBER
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
        # Indexing that an earlier pass rewrote, for fluid's sake, has its axis already.
        is_done = isinstance(node, ast.Subscript) and self.rewrite.editor.is_replaced(node)
        if self.wrapped.isdisjoint([node, made]) and not is_done:
            self.wrapped.add(node)
            self.rewrite.wrap(
                node, "paddle.atleast_1d(x)" if is_tensor else "fluid_compat.keep_one_dimension(x)"
            )

    @cached_property
    def _has_only_paddle(self) -> bool:
        """Other frameworks' tensors have `numpy()` too."""
        return self.rewrite.project.words_in(self.module).names.isdisjoint(["torch", "tf", "tensorflow"])


def _returns_bare(project: Project, inference: PublicResults, family: Module) -> bool:
    """Whether a call out of sight can reach a function whose result had shape [] in 2.4 too."""
    return any(
        inference.value(module, result) & {BARE, BARE_IF_TENSOR}
        for module in project.modules.near(family)
        for result in [*inference.results(module), *(f.body for f in module.source.nodes(ast.Lambda))]
        if isinstance(module.source.parents[result], ast.Return | ast.Lambda)
    )


def _is_formatting(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod) and isinstance(node.left, ast.Constant)
    )
