"""A builder saw -1 for a size that the inputs left open. Only in a shape did that mean the real size."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial

from ..analysis.call_graph import passed_for
from ..analysis.modules import Module, reachable
from ..analysis.values import Defined, Value, constant, elements, holds_tensor, operands, tensors
from ..syntax.binder import argument_values, literal
from ..syntax.source import called_word, walk
from ..syntax.trees import method_call
from .operations import HELPER, Kind, kind_given
from .survey import HeldBack, Survey

_DATA = "paddle.static.data"
_OPERATOR = re.compile(rf"{HELPER}\.(operate\w*|(floor_)?divide|remainder)")
# Any other call may give its arguments back, as they are, in an object or after arithmetic.
_GIVES_NO_SIZE = re.compile(rf"(paddle|{HELPER})\..*|builtins\.(len|str|repr|format|isinstance)")
_CARRIERS = ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.IfExp | ast.Subscript | ast.Starred | ast.Attribute
_CONTAINERS = ast.List | ast.Tuple | ast.Dict | ast.ListComp | ast.GeneratorExp | ast.DictComp
_ALIASES = ast.Name | ast.arg | ast.Attribute | ast.IfExp | ast.BoolOp
_SHOWS_ITS_TYPE = ast.Compare | ast.BinOp | ast.FormattedValue | ast.Dict | ast.Set | ast.List | ast.Tuple
_TELLS_TUPLES = ("isinstance", "type", "str", "repr", "format", "hash", "get", "setdefault", "add", "append")
_KEEP_A_SIGN = ("int", "min", "prod", "list", "tuple")
_NUMBERS = re.compile(
    r"[xy]|input|scale|bias|(fill_)?value|alpha|beta|factor|min|max|starts?|ends?|stop|maxlen"
)
# These go by the declared sizes where an input takes a feed of any size.
_UNCHECKED = {f"{HELPER}.{name}" for name in ("data", "unchecked", "reader_inputs", "py_reader")}
_WINDOWS = re.compile(r"(kernel_|pool_|output_)?(size|strides?|pad|paddings?)|(out_)?shape|\w+_times")
_SIZES = re.compile(r"(out_)?shape|(repeat|expand)_times|size|starts|ends?|maxlen|num(_classes)?|depth|pad")


def _shapes_in(survey: Survey, unit: Defined) -> Iterator[ast.Attribute]:
    nodes = walk(unit.node) if unit.module in survey.own_modules else ()
    shapes = (node for node in nodes if type(node) is ast.Attribute and node.attr == "shape")
    return (s for s in shapes if type(s.ctx) is ast.Load and operands(survey.value(unit.module, s.value)))


def shapes_computed_with(survey: Survey, unit: Defined) -> Iterator[ast.Attribute]:
    """Each `x.shape` of which a size becomes a number in the computation, a bound or a count."""
    for shape in _shapes_in(survey, unit):
        places = reachable([Defined(unit.module, shape)], lambda place: _next_places(survey, place))
        # A layer took a width, so that was fed as it was declared.
        may_differ = literal(getattr(unit.module.source.parents[shape], "slice", shape)) not in (0, 1, -1)
        if any(_is_number(survey, place.module, place.node, may_differ) for place in places):
            yield shape


def compared_sizes(survey: Survey, unit: Defined) -> Iterator[tuple[Module, ast.Compare, bool]]:
    """The comparisons that a size of -1 would reach as a negative number, and whether it is a batch size."""
    module, among = unit.module, operands if survey.computes(unit.module, unit.node) else tensors
    for shape in (shape for shape in _shapes_in(survey, unit) if among(survey.value(module, shape.value))):
        is_batch = literal(getattr(module.source.parents[shape], "slice", shape)) == 0
        for place in reachable([Defined(module, shape)], partial(_next_with_sign, survey)):
            if isinstance(user := place.module.source.holder(place.node), ast.Compare):
                yield place.module, user, is_batch


def shapes_taken_for_tuples(survey: Survey, unit: Defined) -> Iterator[ast.Attribute]:
    """Each `x.shape` that goes, whole or as a slice, where a list would not do the same."""

    def whole(place: Defined) -> Iterator[Defined]:
        for other in _next_places(survey, place):
            node, is_loop = other.node, hasattr(other.module.source.parents[other.node], "iter")
            is_result = isinstance(node, ast.Call) and survey.callees(other.module, node)
            is_same = isinstance(node, _ALIASES) or type(getattr(node, "slice", None)) is ast.Slice
            yield from [other] * bool((is_same or is_result) and not is_loop)

    for shape in _shapes_in(survey, unit):
        if any(_needs_a_tuple(survey, place) for place in reachable([Defined(unit.module, shape)], whole)):
            yield shape


def _needs_a_tuple(survey: Survey, place: Defined) -> bool:
    module, node = place.module, place.node
    user, statement = module.source.holder(node), module.source.statement(node)
    is_shown = called_word(getattr(statement, "value", None)) == "print" or type(statement) is ast.Raise
    if is_shown or type(getattr(node, "ctx", None)) is ast.Store:
        return type(user) is ast.AugAssign
    if isinstance(user, ast.Call):
        return called_word(user) in _TELLS_TUPLES
    return isinstance(user, _SHOWS_ITS_TYPE) or getattr(user, "slice", None) is node


def may_meet_a_width(survey: Survey, module: Module, operator: ast.expr, api: str) -> bool:
    """Whether it lines up a batch on its right, and the source does not show that there is one."""
    if not re.fullmatch(rf"{HELPER}\.(operate|sum)_by_(row|mode)", api):
        return False
    call = module.source.call_of(operator) if api.endswith("operate_by_row") else None
    if not call or survey.makers(module, call.args[-1]) not in ({_DATA}, {f"{HELPER}.unchecked"}):
        return True
    shapes = (survey.arguments(*declared)["shape"] for declared in survey.all_calls(_DATA))
    return any(literal(getattr(shape, "elts", [shape])[0]) not in (None, -1) for shape in shapes)


def _next_places(survey: Survey, place: Defined) -> Iterator[Defined]:
    module, node = place.module, place.node
    user, found = module.source.holder(node), list[ast.AST]()
    if isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store):
        found = [*module.scopes.uses.get(node, ()), *getattr(node, "elts", ())]
        if isinstance(node, ast.Attribute):
            yield from (Defined(m, n) for m in survey.own_modules for n in m.attributes.get(node.attr, ()))
        elif isinstance(node, ast.Subscript):
            found += _holders(module, node.value)
    elif isinstance(user, ast.Assign):
        found += user.targets
    elif isinstance(user, ast.AugAssign | ast.For | ast.comprehension):
        found.append(user.target)
    elif isinstance(user, ast.Return | ast.Yield) and (function := module.function_of(user)):
        yield from (Defined(*call) for call in survey.call_graph.calls_of(function))
    elif filled := method_call(user, "append", "extend", "insert", "update"):
        found += _holders(module, filled[1])
    elif isinstance(user, ast.Call):
        api = survey.called(module, user)
        callees = [] if api else survey.callees(module, user)
        yield from (Defined(f.module, parameter) for f in callees for parameter in _takers(f, user, node))
        is_lost = callees or _GIVES_NO_SIZE.fullmatch(api) or tensors(survey.value(module, user))
        found += [user] * bool(_OPERATOR.fullmatch(api) or not is_lost)
    elif isinstance(user, _CARRIERS | _CONTAINERS):
        found += [user] * (node not in (getattr(user, "test", None), getattr(user, "slice", None)))
    yield from (Defined(module, other) for other in found if not _refuses_minus_one(node, other))


def _next_with_sign(survey: Survey, place: Defined) -> Iterator[Defined]:
    for other in _next_places(survey, place):
        is_other_call = type(other.node) is ast.Call and called_word(other.node) not in _KEEP_A_SIGN
        if not is_other_call and type(getattr(other.node, "op", ast.Mult())) is ast.Mult:
            yield other


def _takers(callee: Defined, call: ast.Call, argument: ast.AST) -> list[ast.arg]:
    """The parameters that can get it, also through a `*` or `**` on either side."""
    args: ast.arguments = callee.node.args  # type: ignore[attr-defined]
    given = {p: passed_for(callee.module, p, call) for p in (*args.args, *args.kwonlyargs)}
    named = [p for p, value in given.items() if argument in (value, getattr(value, "value", None))]
    return named or [*filter(None, [args.vararg, args.kwarg])]


def may_use_a_lost_size(survey: Survey, units: Collection[Defined]) -> bool:
    computes = any(any(shapes_computed_with(survey, unit)) for unit in units)
    return computes and any(any(lost_sizes(survey, unit.module, unit.node)) for unit in units)


def lost_sizes(survey: Survey, module: Module, root: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """The arguments that the graph could not work out: tensors, a range's end, and -1 beside an open size."""
    for node in walk(root):
        given = _operation_arguments(survey, module, node)
        if isinstance(node, ast.Slice):
            given = {name: bound for name, bound in (("starts", node.lower), ("ends", node.upper)) if bound}
        for name in filter(_SIZES.fullmatch, given):
            value = survey.value(module, given[name])
            if name == "end" or holds_tensor(value) or constant(0) | constant(-1) <= elements(value):
                yield name, given[name]


def _operation_arguments(survey: Survey, module: Module, node: ast.AST) -> dict[str, ast.expr]:
    api = survey.called(module, node)
    if isinstance(node, ast.Call) and kind_given(api) is Kind.OPERATION:
        with suppress(HeldBack):
            return survey.arguments(module, node)
    return {}


def _holders(module: Module, container: ast.expr) -> Sequence[ast.AST]:
    return module.bindings_of(container) or module.stored_fields.get(getattr(container, "attr", ""), ())


def _refuses_minus_one(size: ast.AST, user: ast.AST) -> bool:
    """A root of `x.shape[i]` shows that the size is fixed. Text is no part of the computation."""
    if isinstance(user, ast.BinOp) and isinstance(literal(user.left), str):
        return True
    is_power = isinstance(user, ast.BinOp) and type(user.op) is ast.Pow and literal(user.right) in (0.5, -0.5)
    return isinstance(size, ast.Subscript) and (is_power or called_word(user) == "sqrt")


def _is_sizes(value: Value) -> bool:
    """Whether it can be a number that the source spells out, or a tuple or list of those."""
    return any(type(getattr(atom, "value", None)) is int for atom in value | elements(value))


def _is_number(survey: Survey, module: Module, node: ast.AST, may_differ: bool) -> bool:
    user = module.source.holder(node)
    api = survey.called(module, user)
    if isinstance(user, ast.Compare):
        # Widths are compared all the time, and no layer took an open one.
        is_width = isinstance(node, ast.Subscript) and literal(node.slice) in (1, -1)
        others = [side for side in (user.left, *user.comparators) if side is not node]
        asks = not is_width and any(_is_sizes(survey.value(module, side)) for side in others)
        is_order = isinstance(user.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
        numbers = [literal(part) for side in others for part in getattr(side, "elts", [side])]
        is_check = isinstance(module.source.statement(user), ast.Assert)
        expects_minus_one = -1 in numbers or (numbers == [0] and isinstance(user.ops[0], ast.Lt | ast.LtE))
        return expects_minus_one or (not is_check and (asks or is_order))
    if isinstance(user, ast.BinOp | ast.AugAssign) or _OPERATOR.fullmatch(api):
        sides = argument_values(user) if isinstance(user, ast.Call) else ast.iter_child_nodes(user)
        values = [survey.value(module, side) for side in sides if isinstance(side, ast.expr)]
        repeats = isinstance(getattr(user, "op", None), ast.Mult)  # As in `[x] * n`
        return any(map(holds_tensor if repeats else tensors, values))
    for name in (name for name, value in _operation_arguments(survey, module, user).items() if value is node):
        is_declared = may_differ and _WINDOWS.fullmatch(name) and _UNCHECKED & survey.own_apis
        return bool(_NUMBERS.fullmatch(name) or is_declared)
    is_searched = getattr(user, "attr", "") in ("count", "index")
    return is_searched or isinstance(user, ast.Slice) or api.endswith((".range", ".arange", ".xrange"))
