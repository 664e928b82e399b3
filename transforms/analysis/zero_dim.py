"""Which results of 2.x calls had shape [1] until 2.4 and have shape [] now, followed through a project."""

import ast
import re
from collections.abc import Iterator

from ..signatures import NEW, is_legacy
from ..syntax.binder import NOT_LITERAL, literal, passed
from ..syntax.source import last_word
from .call_graph import CallGraph
from .inference import Inference
from .modules import Module
from .names import Names
from .scopes import Binding
from .values import (
    ARRAY,
    NOTHING,
    UNKNOWN,
    Api,
    Atom,
    Fields,
    Instance,
    Made,
    Many,
    Value,
    containers,
    elements,
    is_number,
    join,
    kind_of,
    one,
    sequence,
    tensors,
)
from .vocabulary import names_in

_LOADERS = (".PyReader", ".DataLoader.from_generator")
# A reduction to one number, or a loss
RESULT = Made("0-D result")
# The same method called on something out of sight, which may be an array
RESULT_IF_TENSOR = Made("0-D result, if it is of a tensor")
# An index, a size or a constant. As an index it must stay 0-D.
ELEMENT = Made("0-D element")
# It has lost an axis, and may have had only that one.
MAYBE = Made("perhaps 0-D")
# What a number picks from something out of sight: a list, an array, or a tensor with one axis or more
ITEM = Made("item")
# What a function or layer out of sight gives. It may be a loss.
CALLED = Made("result of a call out of sight")
VECTOR, TENSOR = Made("1-D tensor"), Made("tensor")
# Beside TENSOR: it has the shape of something out of sight, which may be 0-D.
UNSEEN = Made("tensor of a shape out of sight")
# Beside TENSOR: if it is 0-D, it was so in 2.4 too, and must not gain an axis.
BARE = Made("perhaps 0-D, also in 2.4")
BARE_IF_TENSOR = Made("perhaps 0-D also in 2.4, if it is a tensor")
ZERO_DIM = frozenset([RESULT, RESULT_IF_TENSOR, ELEMENT])
TENSORS = frozenset([RESULT, ELEMENT, MAYBE, VECTOR, TENSOR, UNSEEN, BARE])
WITH_OLD_SHAPE = frozenset([VECTOR, TENSOR, BARE])
_BARE_TENSOR = frozenset([TENSOR, BARE])
MAY_LACK_AXES = ZERO_DIM | {MAYBE, ITEM, UNSEEN} | UNKNOWN
_IF_TENSOR = ITEM, CALLED, BARE_IF_TENSOR
_LOSS_LAYER = Made("loss layer that reduces")
LAYER = Made("layer")
_DISTRIBUTION = Made("distribution")

# Each with its parameters up to the axis
_REDUCTIONS = {
    **dict.fromkeys(
        "sum mean max min amax amin prod logsumexp median nansum nanmean".split(), "x axis keepdim"
    ),
    **dict.fromkeys("any all argmax argmin count_nonzero".split(), "x axis keepdim"),
    **dict.fromkeys(["std", "var"], "x axis unbiased keepdim"),
    "norm": "x p axis keepdim",
}
_COUNTS = {"any", "all", "argmax", "argmin", "count_nonzero", "numel", "allclose", "equal_all", "is_empty"}
_ALWAYS = {"dist", "accuracy", "dice_loss", "npair_loss", "numel", "allclose", "equal_all", "is_empty"}
_OF_MATRICES = {"trace", "det", "cond", "matrix_rank", "tensordot", "multi_dot"}
_OF_VECTORS = {"matmul", "mm", "inner", "cosine_similarity", "pairwise_distance"}
ELEMENTWISE = set(
    """abs exp expm1 log log2 log10 log1p sqrt rsqrt square sin cos tan tanh sigmoid relu softplus floor ceil
    round sign neg reciprocal clip scale cast astype detach clone cpu cuda assign zeros_like
    ones_like full_like acos asin atan sinh cosh erf lgamma trunc real imag conj angle logical_not""".split()
)
_BROADCASTING = {"add", "subtract", "multiply", "divide", "maximum", "minimum", "pow", "atan2", "mod"}
_INTO_PARTS = {"split", "chunk", "unbind", "unstack", "meshgrid", "topk", "kthvalue", "mode"}
# These could give shape [] in 2.4 too.
_BARE = set("unbind unstack kthvalue mode squeeze quantile nanquantile einsum gather_nd cov rank".split())
_MAKES_TENSORS = re.compile(
    r"paddle\.((nn\.functional|linalg|tensor(\.\w+)?|metric)\.)?[a-z]\w*|.*static\.accuracy"
)
_GIVES_OTHER = re.compile(r"paddle\.(load|batch|summary|flops|get_|set_|in_|is_(compiled|tensor|grad))")
_GIVES_OLD_TENSOR = re.compile(r"\.fluid\.(layers\.|data$|.*to_variable$)|^paddle\.static\.data$")
_PICK_ONE = {"builtins.min", "builtins.max", "builtins.abs", "copy.copy", "copy.deepcopy"}
_LOSS_CLASS = re.compile(r"paddle\.nn\.(layer\.)?(loss\.)?\w+Loss")


class ZeroDimInference(Inference):
    """Inference in which a tensor is one of the kinds above, and nothing more."""

    def __init__(self, names: Names, call_graph: CallGraph) -> None:
        super().__init__(names, call_graph, _outside_result)

    def _variable(self, module: Module, binding: Binding) -> Value:
        # A tensor that is written to does not become a list.
        bound = self._bound_value(module, binding)
        if bound <= TENSORS:
            return bound
        if bound >= UNKNOWN and _is_differentiated(module, binding):
            return bound.difference(UNKNOWN, _IF_TENSOR) | {RESULT_IF_TENSOR}
        # Uses can show that it is a tensor, but not that it has axes.
        value = super()._variable(module, binding)
        return value.difference(tensors(value)) | (bound & UNKNOWN)

    def _attribute(self, module: Module, owner: Atom, name: str) -> Value:
        """An object out of sight may be one of the project's, with a property that is 0-D."""
        value = super()._attribute(module, owner, name)
        for method in self._call_graph.methods_named(module, name) if owner in UNKNOWN else ():
            if "property" in map(last_word, getattr(method.node, "decorator_list", ())):
                value |= self._result_of(method) & {RESULT, ELEMENT}
        return value

    def _parameter_made_by(self, module: Module, call: ast.Call) -> Value:
        return one(TENSOR)

    def _bound_value(self, module: Module, target: Binding) -> Value:
        parent = module.source.parents.get(target)
        if isinstance(parent, ast.AugAssign):
            return self._broadcast(module, parent.target, parent.value)
        if isinstance(parent, ast.For | ast.comprehension):
            if rows := _rows((iterated := self._evaluate(module, parent.iter)) & TENSORS):
                return rows if iterated <= TENSORS else rows | super()._bound_value(module, target)
        if isinstance(parent, ast.Tuple | ast.List) and (whole := self._bound_value(module, parent)):
            if whole != {VECTOR} and _is_result_of_call(module, parent):
                # A layer may give several results.
                return one(TENSOR) if whole - {BARE} == {TENSOR} else super()._bound_value(module, target)
            if rows := _rows(whole & TENSORS):
                return rows if whole <= TENSORS else rows | super()._bound_value(module, target)
        return super()._bound_value(module, target)

    def _expression(self, module: Module, node: ast.expr) -> Value:
        match node:
            case ast.BinOp(op=ast.MatMult()):
                return self._product(module, [node.left, node.right])
            case ast.BinOp(left=left, right=right) | ast.Compare(left=left, comparators=[right]):
                found = self._broadcast(module, left, right)
                if found & {*TENSORS, RESULT_IF_TENSOR}:
                    return found
                # `angles[0] / 2` has as many axes as `angles[0]`.
                sides = [self._evaluate(module, side) for side in (left, right)]
                kept = (k for k in _IF_TENSOR if all(k in side or is_number(side) for side in sides))
                return super()._expression(module, node) | found.intersection(kept)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Name() | ast.Call() | ast.BinOp() | ast.Subscript()):
                return self._evaluate(module, node.operand)
            case ast.Subscript() if (owner := self._evaluate(module, node.value)) and owner <= TENSORS:
                return self._indexed(module, node, owner)
            case ast.Subscript(slice=ast.Tuple(elts=indices)) if ast.Slice in map(type, indices):
                return UNKNOWN if self._evaluate(module, node.value) else NOTHING
            case ast.Subscript() if self._evaluate(module, node.value) >= UNKNOWN:
                is_numbered = any(kind_of(atom) is int for atom in self._evaluate(module, node.slice))
                return super()._expression(module, node) | (one(ITEM) if is_numbered else NOTHING)
            case ast.Call() if (result := self._tensor_call(module, node)) is not None:
                return result
            case ast.Call(args=[_, *_]) if self._is_called_out_of_sight(module, node.func):
                return super()._expression(module, node) | {CALLED}
        return super()._expression(module, node)

    def _is_called_out_of_sight(self, module: Module, callee: ast.expr) -> bool:
        """For a variable or a field that holds a function or a layer, but not for a method."""
        is_method = isinstance(callee, ast.Attribute) and getattr(callee.value, "id", None) != "self"
        return not is_method and self._evaluate(module, callee) >= UNKNOWN

    def _broadcast(self, module: Module, left: ast.expr, right: ast.expr) -> Value:
        found: set[Atom] = set()
        for own, other in ((left, right), (right, left)):
            value, beside = self._evaluate(module, own), self._evaluate(module, other)
            small = value & {*ZERO_DIM, MAYBE}
            found |= value & {VECTOR, TENSOR}
            if BARE in value and (beside & {BARE, *UNKNOWN} or is_number(beside)):
                found.add(BARE)
            # In `x / x.sum()`, x has elements to add up.
            is_larger = (beside and beside <= {*WITH_OLD_SHAPE, UNSEEN}) or names_in(other) & _reduced_names(
                own
            )
            # In `loss / count`, the count is one number too.
            is_share = own is left and UNSEEN in beside and RESULT in small
            is_share &= isinstance(getattr(module.source.parents[own], "op", None), ast.Div)
            if small and is_larger and not is_share and not beside & ZERO_DIM:
                found.add(TENSOR)
            elif small and beside:
                found |= small | (
                    {TENSOR} if beside - ZERO_DIM and not is_number(beside - ZERO_DIM) else set()
                )
        operands = [self._evaluate(module, side) for side in (left, right)]
        if not found:
            return join(operands)
        if TENSOR in found and all(value & MAY_LACK_AXES or is_number(value) for value in operands):
            found.add(UNSEEN)
        may_be_array = all(not value.isdisjoint(UNKNOWN | ARRAY) or is_number(value) for value in operands)
        return frozenset(found) | (UNKNOWN if may_be_array else NOTHING)

    def _indexed(self, module: Module, node: ast.Subscript, owner: Value) -> Value:
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if any(isinstance(index, ast.Slice) for index in indices):
            return one(VECTOR if owner == {VECTOR} and len(indices) == 1 else TENSOR)
        values = join(self._evaluate(module, index) for index in indices)
        if not all(kind_of(atom) is int or atom == ELEMENT for atom in values):
            return frozenset([TENSOR, UNSEEN]) if values & MAY_LACK_AXES else one(TENSOR)
        return _rows(owner)

    def _product(self, module: Module, operands: list[ast.expr]) -> Value:
        values = join(self._evaluate(module, operand) for operand in operands)
        return one(RESULT if values == {VECTOR} else TENSOR) if values & TENSORS else values

    def _tensor_call(self, module: Module, call: ast.Call) -> Value | None:
        """None for a call that is not of Paddle."""
        name = self._names.external(module, call.func)
        if name == "paddle.nn.LayerList" and call.args:
            return one(Many(elements(self._evaluate(module, call.args[0]))))
        if name == "builtins.sum" and call.args:
            found = elements(self._evaluate(module, call.args[0]))
            return found if found & ZERO_DIM else None
        if name in _PICK_ONE and call.args:
            given = join(self._evaluate(module, value) for value in call.args)
            found = given | elements(containers(given))
            return found - containers(given) if found & ZERO_DIM else None
        if name == "builtins.zip" and call.args and isinstance(call.args[0], ast.Starred):
            return _columns(elements(self._evaluate(module, call.args[0].value)))
        if name == "functools.partial" and call.args:
            return self._evaluate(module, call.args[0]) | UNKNOWN
        if name is not None:
            return self._function(module, call, name) if makes_tensors(name) else None
        if isinstance(call.func, ast.Attribute) and not self._names.candidates(module, call.func):
            if (result := self._method(module, call, call.func)) is not None:
                return result
        callees = self._evaluate(module, call.func)
        if _LOSS_LAYER in callees:
            return one(RESULT)
        if any(map(self._is_loss_layer, callees)):
            return frozenset([RESULT, TENSOR])
        functions = frozenset(atom for atom in callees if isinstance(atom, Api) and makes_tensors(atom.name))
        if functions:
            results = (self._function(module, call, function.name) for function in functions)
            return join(results) | self._result(module, call, callees - functions)
        return one(TENSOR) if callees == {LAYER} else None

    def _is_loss_layer(self, atom: Atom) -> bool:
        """For a subclass of one of Paddle's that keeps its `forward`."""
        if not isinstance(atom, Instance) or self._field(atom, "forward") != UNKNOWN:
            return False
        return any(_LOSS_CLASS.fullmatch(base or "") for base in self._call_graph.outside_bases(atom))

    def _mapped(self, function: Atom) -> Value:
        if isinstance(function, Api) and makes_tensors(function.name):
            return one(RESULT if function.name.rpartition(".")[2] in _REDUCTIONS.keys() - _COUNTS else TENSOR)
        return super()._mapped(function)

    def _function(self, module: Module, call: ast.Call, name: str) -> Value:
        word, signature = name.rpartition(".")[2], NEW.signature(name)
        if signature and "reduction" in signature.names:
            return _loss(call, name, RESULT, TENSOR)
        first = (
            passed(call, signature.positional, signature.positional[0])
            if signature and signature.positional
            else None
        )
        operands = [first] if first else call.args[:1]
        if word in _BROADCASTING and len(call.args) == 2:
            found = self._broadcast(module, *call.args)
            return found & TENSORS or _of_tensors(found)
        if word == "where" and len(call.args) == 3:
            return _of_tensors(self._broadcast(module, *call.args[1:]))
        if word in _OF_VECTORS:
            return self._product(module, call.args[:2]) & TENSORS or one(TENSOR)
        value = join(self._evaluate(module, operand) for operand in operands)
        if word == "to_tensor":
            is_flat = isinstance(first, ast.List) and is_number(elements(value))
            if value & MAY_LACK_AXES or (value & ARRAY and not isinstance(first, ast.Call)):
                return value & ZERO_DIM & TENSORS or frozenset([TENSOR, UNSEEN])
            return one(ELEMENT if is_number(value) else VECTOR if is_flat else TENSOR) if value else NOTHING
        if word == "add_n":
            return _of_tensors(elements(value))
        if word in ("shape", "arange", "linspace", "randperm", "masked_select"):
            return one(VECTOR)
        if word in ("zeros", "ones", "full", "rand", "randn") and isinstance(first, ast.List):
            return one(VECTOR if len(first.elts) == 1 else TENSOR) if first.elts else _BARE_TENSOR
        return _applied(word, call, 0, _of_tensors(value)) or (
            one(TENSOR) if value or not operands else NOTHING
        )

    def _method(self, module: Module, call: ast.Call, method: ast.Attribute) -> Value | None:
        receiver = self._evaluate(module, method.value)
        known = receiver & {*TENSORS, RESULT_IF_TENSOR}
        if method.attr in ("values", "items") and (tables := containers(receiver)):
            items = elements(tables) | (receiver & UNKNOWN)
            return one(Many(items if method.attr == "values" else sequence([UNKNOWN, items])))
        if method.attr == "entropy" and _DISTRIBUTION in receiver:
            return one(MAYBE)
        if method.attr == "_global_learning_rate":
            return one(RESULT_IF_TENSOR)  # It is None before the first step.
        if not known:
            is_unseen = receiver >= UNKNOWN and not receiver & ARRAY
            if is_unseen and not self._call_graph.targets(module, method) and method.attr in _REDUCTIONS:
                if not (call.args or call.keywords or method.attr in _COUNTS):
                    return one(RESULT_IF_TENSOR)
                result = _applied(method.attr, call, 1, one(UNSEEN)) or NOTHING
                return UNKNOWN | {ITEM} if result & {ELEMENT, MAYBE} else None
            if is_unseen and method.attr in _BARE - _INTO_PARTS and _may_take_last_axis(method.attr, call, 1):
                return UNKNOWN | {BARE_IF_TENSOR}
            return ARRAY if is_unseen and method.attr == "numpy" else None
        if method.attr in ("numpy", "item", "tolist"):
            return ARRAY
        if method.attr in _OF_VECTORS and call.args:
            return self._product(module, [method.value, call.args[0]])
        if method.attr in _BROADCASTING and call.args:
            return self._broadcast(module, method.value, call.args[0])
        return _applied(method.attr, call, 1, known) or one(TENSOR)


class ZeroDimArrays(ZeroDimInference):
    """Here the array of a 0-D tensor counts as that tensor: it cannot be indexed either."""

    def _method(self, module: Module, call: ast.Call, method: ast.Attribute) -> Value | None:
        receiver = self._evaluate(module, method.value)
        if method.attr in ("numpy", "tolist", "copy") and receiver & ZERO_DIM:
            is_tensor = method.attr == "numpy"
            return frozenset(RESULT if atom == RESULT_IF_TENSOR and is_tensor else atom for atom in receiver)
        return super()._method(module, call, method)


def is_surely_0_d(value: Value) -> bool:
    """A sum starts as a number."""
    others = value - {RESULT, ELEMENT}
    return others != value and (not others or is_number(others))


def makes_tensors(name: str) -> bool:
    return bool(_MAKES_TENSORS.fullmatch(name)) and not (is_legacy(name) or _GIVES_OTHER.match(name))


def _columns(rows: Value) -> Value | None:
    """What `zip(*rows)` gives, where the fields of the rows are in sight."""
    tuples = [row for row in rows if isinstance(row, Fields)]
    columns = (Fields(tuple((at, one(Many(item))) for at, item in row.items)) for row in tuples)
    return frozenset(columns) | (UNKNOWN if len(tuples) < len(rows) else NOTHING) if tuples else None


def _is_differentiated(module: Module, binding: Binding) -> bool:
    """What `backward()` is called on is a loss, wherever it comes from."""
    return any(
        not call.args and binding in module.scopes.reaching.get(call.func.value, ())
        for call in module.calls_by_name.get("backward", ())
        if isinstance(call.func, ast.Attribute) and isinstance(call.func.value, ast.Name)
    )


def _is_result_of_call(module: Module, targets: ast.AST) -> bool:
    statement = module.source.statement(targets)
    return isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Call)


def _outside_result(name: str, module: Module, call: ast.Call) -> Value:
    if _LOSS_CLASS.fullmatch(name):
        return _loss(call, name, _LOSS_LAYER, LAYER)
    if name.startswith("paddle.nn.") and name.rpartition(".")[2] not in (
        "LayerList",
        "LayerDict",
    ):
        return one(LAYER)
    if name.startswith("paddle.distribution."):
        return UNKNOWN | {_DISTRIBUTION}
    # The rules keep the shapes of fluid's results.
    return one(TENSOR) if _GIVES_OLD_TENSOR.search(name) else UNKNOWN


def _loss(call: ast.Call, name: str, reduced: Made, whole: Made) -> Value:
    signature = NEW.signature(name) or NEW.signature(f"paddle.nn.{name.rpartition('.')[2]}")
    if signature is None or "reduction" not in signature.names:
        return one(whole)
    given = passed(call, signature.positional, "reduction")
    reduction = signature.defaults["reduction"] if given is None else literal(given)
    return one(whole if reduction == "none" else reduced) | (
        NOTHING if isinstance(reduction, str) else {whole}
    )


def _of_tensors(value: Value) -> Value:
    """What Paddle is given is a tensor, even where the source does not show it."""
    known: dict[Atom, Atom] = {RESULT_IF_TENSOR: RESULT, ITEM: MAYBE, BARE_IF_TENSOR: BARE}
    found = frozenset(atom if atom in TENSORS else known.get(atom, TENSOR) for atom in value)
    return found | {UNSEEN} if value >= UNKNOWN else found


def _applied(word: str, call: ast.Call, skipped: int, operand: Value) -> Value | None:
    """The result of a function, or with one parameter skipped, of the method of that name."""
    single = ELEMENT if word in _COUNTS else RESULT
    if word in ELEMENTWISE:
        return operand
    if word in _ALWAYS:
        return one(single)
    if word in _BARE or word in _INTO_PARTS:
        made = _BARE_TENSOR if word in _BARE and _may_take_last_axis(word, call, skipped) else one(TENSOR)
        return one(Many(made)) if word in _INTO_PARTS else made
    if word in _OF_MATRICES:
        return frozenset([single, TENSOR])
    if word in ("flatten", "reshape") and not call.keywords:
        rest = call.args[1 - skipped :]
        is_flat = (
            not rest if word == "flatten" else [len(getattr(shape, "elts", ())) for shape in rest] == [1]
        )
        return one(VECTOR if is_flat else TENSOR)
    if word not in _REDUCTIONS:
        return None
    parameters = _REDUCTIONS[word].split()[skipped:]
    axis, keepdim = (passed(call, parameters, name) for name in ("axis", "keepdim"))
    if keepdim is not None and literal(keepdim) is not False:
        return one(TENSOR)
    if axis is None or literal(axis) in (None, []):
        return one(single)
    if literal(axis) in (0, -1, [0], [-1]):
        return _rows(operand, single)
    if literal(axis) is NOT_LITERAL:
        return frozenset([TENSOR, UNSEEN])
    return one(MAYBE if literal(axis) in ([0, 1], (0, 1)) else TENSOR)


def _may_take_last_axis(word: str, call: ast.Call, skipped: int) -> bool:
    if word == "einsum":
        equation = literal(call.args[0]) if call.args else None
        return not (isinstance(equation, str) and equation.partition("->")[2].strip())
    axis = passed(call, ["x", "axis"][skipped:], "axis") if word in ("squeeze", "unbind", "unstack") else None
    return axis is None or literal(axis) in (0, -1, [0], [-1], [0, 1], NOT_LITERAL)


def _rows(whole: Value, single: Atom = ELEMENT) -> Value:
    """What is left of these tensors without one axis."""
    return frozenset(MAYBE if atom in (TENSOR, MAYBE, UNSEEN, BARE) else single for atom in whole)


def _reduced_names(node: ast.expr) -> set[str]:
    """The `x` of each `x.sum()` and `paddle.sum(x)` inside."""
    calls = (call for call in ast.walk(node) if isinstance(call, ast.Call))
    return {
        operand.id
        for call in calls
        if isinstance(call.func, ast.Attribute) and call.func.attr in _REDUCTIONS
        for operand in (call.func.value, *call.args[:1])
        if isinstance(operand, ast.Name) and operand.id != "paddle"
    }


def first_of_array(module: Module, node: ast.AST) -> bool:
    """Whether it is the `x` of `x.numpy()[0]`, at once or by way of a variable. `[0][1]` shows more axes."""
    parents = module.source.parents
    method = parents[node]
    if not (isinstance(method, ast.Attribute) and method.attr in ("numpy", "tolist")):
        return False
    array = parents[method]
    while getattr(parents.get(array), "attr", None) in ("astype", "copy", "tolist"):
        array = parents[parents[array]]
    match parents.get(array):
        case ast.Assign(targets=[ast.Name() as name]):
            indexed = [u for u in module.scopes.uses.get(name, ()) if isinstance(parents[u], ast.Subscript)]
            return bool(indexed) and all(_gives_only_first(module, use) for use in indexed)
    return _gives_only_first(module, array)


def _gives_only_first(module: Module, array: ast.AST) -> bool:
    parents = module.source.parents
    index = parents.get(array)
    return (
        isinstance(index, ast.Subscript)
        and index.value is array
        and literal(index.slice) in (0, -1)
        and not (isinstance(outer := parents[index], ast.Subscript) and outer.value is index)
    )


def iterator_steps(inference: Inference, call_graph: CallGraph, module: Module) -> Iterator[ast.Call]:
    """Each `iter(loader).next()`. A loader's iterator had that method until 2.4, and Python's have none."""
    for call in module.calls_by_name.get("next", ()):
        if isinstance(call.func, ast.Attribute) and not (call.args or call.keywords):
            if not call_graph.methods_named(module, "next"):
                if any(map(_is_iterator, inference.value(module, call.func.value))):
                    yield call


def _is_iterator(atom: Atom) -> bool:
    """A 1.x loader was its own iterator."""
    return isinstance(atom, Many) or (isinstance(atom, Made) and atom.api.endswith(_LOADERS))
