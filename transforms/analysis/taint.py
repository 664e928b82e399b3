"""What is out of sight can be a tensor if one visibly went into it, as into `copy.copy([x])[0]`."""

import ast
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from ..signatures import FLUID
from ..syntax.binder import argument_values, literal
from .call_graph import is_self, passed_for
from .dygraph.lineage import Place, callees, callers, origin_test, sources, stores_of
from .dygraph.objects import per_family
from .modules import Module
from .project import Project
from .reach import reach_test
from .values import (
    NO_TENSOR,
    NOTHING,
    UNKNOWN,
    Defined,
    Instance,
    Value,
    containers,
    elements,
    holds_tensor,
    tensors,
)
from .vocabulary import names_in

# Members that describe a tensor or fetch its numbers, and calls that make text
_DESCRIBE = re.compile(r"name|shape|dtype|ndim|size|lod\w*|numpy|gradient|item|tolist|run|format|join|keys")
_BUILTINS_THAT_HAND_ON = {"abs", "dict", "filter", "getattr", "map", "max", "min", "next", "pow", "set"}
_FILL = {"add", "appendleft", "put", "put_nowait", "setdefault"}
_FILL_LISTS = {"append", "extend", "insert", "update"}
_READ_ITEMS = {"get", "items", "pop", "values"}  # The inference follows these.
_KEEP_NESTING = re.compile(r"(copy|collections|itertools|types)\.|builtins\.(dict|filter|map|set)")
_MOST_PICKS = 4
_SHAPE = f"{FLUID}.layers.shape"
_Input = tuple[Module, ast.expr]


def is_tainted(project: Project, module: Module, node: ast.expr) -> bool:
    """Whether a tensor can get here by a way that the inference does not follow."""
    return _is_lost(project.value(module, node)) and _test(project, module)(module, node)


def may_hide_int32(project: Project, module: Module, node: ast.expr) -> bool:
    """For a tensor whose type is not visible. Only `layers.shape` gives int32 without being asked to."""
    words = project.words_near(module)
    if "int32" in words.strings or not words.attributes.isdisjoint(("int32", "INT32")):
        return True
    return _SHAPE in project.apis_near(module) and _size_test(project, module)(module, node)


@per_family
def _size_test(project: Project, modules: list[Module]) -> Callable[[Module, ast.AST], bool]:
    def is_size(place: Place) -> bool:
        lost = (tensor for value in _lost_values(project, place) for tensor in tensors(value))
        return any(tensor.dtype == "int32" for tensor in lost)

    return comes_from(project, is_size, is_local=True)


def comes_from(
    project: Project, is_wanted: Callable[[Place], bool], is_local: bool = False
) -> Callable[[Module, ast.AST], bool]:
    """A test of whether something wanted went into a value. `is_local` keeps to the value's function."""

    def step(place: Place) -> list[Place]:
        if is_local and isinstance(place.node, ast.arg):
            return []
        function = place.module.function_of(place.node)
        earlier = (Place(home, part) for home, part, _ in project.once(_earlier, place.module, place.node))
        return [
            p
            for p in earlier
            if not is_local or isinstance(p.node, ast.arg) or p.module.function_of(p.node) is function
        ]

    return origin_test(step, is_wanted)


def may_lose_last_axis(project: Project, module: Module, node: ast.expr, picks: int = 1) -> bool:
    """Whether so many indices can pick an element of such a tensor."""
    place = Place(module, node, picks)
    return (
        is_tainted(project, module, node)
        and project.once(_element_test)(place)
        and not project.once(_list_test, picks)(place)
    )


def _element_test(project: Project) -> Callable[[Place], bool]:
    def gives_element(place: Place) -> bool:
        values = _lost_values(project, place) if _keeps_ranks(project, place) else ()
        return any(_has_element(value, place.depth + _may_pick_item(project, place)) for value in values)

    return reach_test(partial(_picked_from, project), gives_element)


def _list_test(project: Project, picks: int) -> Callable[[Place], bool]:
    """Where lists arrive too, a value is one."""
    return reach_test(
        partial(_picked_from, project),
        lambda place: place.depth == picks and bool(containers(_value_at(project, place))),
    )


def _picked_from(project: Project, place: Place) -> Iterator[Place]:
    earlier = project.once(_earlier, place.module, place.node) if _keeps_ranks(project, place) else ()
    for home, part, more in earlier:
        if 0 < place.depth + more <= _MOST_PICKS:
            yield Place(home, part, place.depth + more)


@per_family
def _test(project: Project, modules: list[Module]) -> Callable[[Module, ast.AST], bool]:
    return comes_from(project, lambda place: any(map(holds_tensor, _lost_values(project, place))))


def _keeps_ranks(project: Project, place: Place) -> bool:
    """Python's own functions only hand tensors on. One out of sight gives others, often in a tuple."""
    module, node, _ = place
    if not isinstance(node, ast.Call) or not node.args or callees(project, module, node):
        return True
    return (project.names.external(module, node.func) or "").partition(".")[0] in sys.stdlib_module_names


def _may_pick_item(project: Project, place: Place) -> bool:
    """As `random.choice` and `functools.reduce` do, and no copy or constructor."""
    name = project.names.callee(place.module, place.node)
    return name is not None and not _KEEP_NESTING.match(name)


def _has_element(value: Value, picks: int) -> bool:
    if any((tensor.rank or 1) <= picks and not tensor.is_single for tensor in tensors(value)):
        return True
    return picks > 1 and _has_element(elements(containers(value)), picks - 1)


def _is_lost(value: Value) -> bool:
    return not value or (value >= UNKNOWN and NO_TENSOR not in value)


def _lost_values(project: Project, place: Place) -> Iterator[Value]:
    return (project.value(*given) for given in project.once(_lost_inputs, place.module, place.node))


def _earlier(project: Project, module: Module, node: ast.AST) -> list[Place]:
    """What it comes from, unless the inference knows all of that. Each `depth` is relative to its own."""
    place = Place(module, node)
    found = [Place(home, part, depth - 1) for home, part, depth in sources(project, Place(module, node, 1))]
    inputs = project.once(_lost_inputs, module, node)
    found += [Place(*given, int(_may_pick_item(project, place))) for given in inputs]
    match node:
        case ast.Attribute(ctx=ast.Load()) if _is_field_of_unknown(project, module, node):
            # Some other class nearly always has a field of the same name, so only a visible tensor counts.
            found = [Place(module, node.value)] * (not _DESCRIBE.fullmatch(node.attr))
        case ast.BinOp():
            found += [Place(module, node.left), Place(module, node.right)]
        case ast.UnaryOp():
            found.append(Place(module, node.operand))
        case ast.Name() if isinstance(module.source.parents[node], ast.AugAssign):
            found += [Place(module, binding) for binding in module.scopes.reaching.get(node, ())]
    return [each for each in found if _is_lost(value := _value_at(project, each)) or containers(value)]


def _is_field_of_unknown(project: Project, module: Module, field: ast.Attribute) -> bool:
    is_named = project.names.candidates(module, field)
    return not is_named and not all(
        isinstance(owner, Instance) for owner in project.value(module, field.value)
    )


def _value_at(project: Project, place: Place) -> Value:
    """Nothing for a binding, which is no expression to evaluate."""
    module, node, _ = place
    is_read = isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", None), ast.Store)
    return project.value(module, cast(ast.expr, node)) if is_read else NOTHING


def _lost_inputs(project: Project, module: Module, node: ast.AST) -> list[_Input]:
    """What goes into it without the inference's seeing that come out."""
    parent = module.source.parents.get(node)
    parts: list[ast.expr] = []
    match node:
        case ast.arg():
            return [*_given_unseen(project, module, node), *_filled_with(module, node)]
        case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            parts = [parent.context_expr] if isinstance(parent, ast.withitem) else []
            return [
                *((module, part) for part in parts),
                *_filled_with(module, node),
                *_filled_by_callees(project, module, node),
            ]
        case ast.Call():
            return [*_call_inputs(project, module, node)]
        case ast.Attribute() if not (
            _DESCRIBE.fullmatch(node.attr) or project.names.candidates(module, node)
        ):
            return [*_field_inputs(project, module, node)]
        case ast.Dict() if not all(isinstance(key, ast.Constant) for key in node.keys):
            parts = node.values
        case ast.List() | ast.Tuple() if ast.Starred in map(type, node.elts):
            parts = [_unstarred(item) for item in node.elts]
        case ast.DictComp():
            parts = [node.value]
    return [(module, part) for part in parts]


def _unstarred(node: ast.expr) -> ast.expr:
    return node.value if isinstance(node, ast.Starred) else node


def _arguments(module: Module, call: ast.Call) -> list[_Input]:
    return [(module, _unstarred(value)) for value in argument_values(call)]


def _call_inputs(project: Project, module: Module, call: ast.Call) -> Iterator[_Input]:
    if functions := callees(project, module, call):
        for home, function in functions:
            yield from ((home, item.value) for item in home.nodes_in(function, ast.Yield) if item.value)
            yield from ((home, items.value) for items in home.nodes_in(function, ast.YieldFrom))
        return
    name = project.names.external(module, call.func)
    if name == "builtins.getattr" and call.args[1:] and isinstance(field := literal(call.args[1]), str):
        yield from _stored(project, module, ast.Attribute(call.args[0], field), with_own=True)
    if name and name.startswith("builtins.") and name.split(".")[1] not in _BUILTINS_THAT_HAND_ON:
        return
    if not name and _DESCRIBE.fullmatch(getattr(call.func, "attr", "")):
        return
    if name == "builtins.map" or _is_lost(project.value(module, call)):
        yield from _arguments(module, call)
        if not name and getattr(call.func, "attr", None) not in _READ_ITEMS:
            yield module, call.func


def _field_inputs(project: Project, module: Module, field: ast.Attribute) -> Iterator[_Input]:
    """The inference sees only what a class stores through `self`, and only on an object of that class."""
    if is_unknown := _is_field_of_unknown(project, module, field):
        yield module, field.value
    yield from _stored(project, module, field, with_own=is_unknown)


def _stored(project: Project, module: Module, field: ast.Attribute, with_own: bool) -> Iterator[_Input]:
    for home, store in stores_of(project, module, field):
        is_own = isinstance(store.value, ast.Name) and is_self(home, store.value)
        if (with_own or not is_own) and isinstance(statement := home.source.parents[store], ast.Assign):
            yield home, statement.value
    for call in module.calls_by_name.get("setattr", ()):
        if len(call.args) == 3 and ast.dump(call.args[0]) == ast.dump(field.value):
            yield module, call.args[2]


def _given_unseen(project: Project, module: Module, parameter: ast.arg) -> Iterator[_Input]:
    """What ends in `*args` or `**kwargs`, and what goes with a callback, as in `map(halve, tensors)`."""
    arguments = module.source.parents[parameter]
    assert isinstance(arguments, ast.arguments)
    function = module.source.parents[arguments]
    if parameter in (arguments.vararg, arguments.kwarg):
        for caller, call in callers(project, module, function):
            named = {passed_for(module, other, call) for other in (*arguments.args, *arguments.kwonlyargs)}
            given = (
                call.args if parameter is arguments.vararg else [keyword.value for keyword in call.keywords]
            )
            yield from ((caller, _unstarred(v)) for v in given if v not in named or type(v) is ast.Starred)
    mentions = [function] if isinstance(function, ast.Lambda) else module.scopes.uses.get(function, [])
    for mention in mentions:
        holder = module.source.holder(mention)
        if isinstance(holder, ast.Call):
            yield from _arguments(module, holder) if holder.func is not mention or mention is function else ()
        elif isinstance(statement := module.source.statement(mention), ast.Assign):
            words = names_in(statement.targets[0])
            for call in (call for word in words for call in module.calls_by_name.get(word, ())):
                if Defined(module, function) in project.value(module, call.func):
                    yield from _arguments(module, call)


def _mentions(module: Module, binding: ast.AST) -> list[ast.Name] | list[ast.Attribute]:
    if isinstance(binding, ast.Attribute):
        return module.attributes[binding.attr]
    return module.scopes.uses.get(binding, [])


def _filled_with(module: Module, container: ast.AST, is_lent: bool = False) -> Iterator[_Input]:
    """`queue.put(x)`, `table[key].append(x)`, and also a plain `append` to a list that a caller lent."""
    parents = module.source.parents
    for mention in _mentions(module, container):
        part: ast.AST = mention
        depth = int(is_lent)
        while isinstance(outer := parents[part], ast.Subscript) and outer.value is part:
            part, depth = outer, depth + 1
        match outer:
            case ast.Assign() if depth > 1 and part is not outer.value:
                yield module, outer.value
            case ast.Attribute(attr=method) if method in _FILL or (depth and method in _FILL_LISTS):
                yield from _arguments(module, call) if (call := module.source.call_of(outer)) else ()


def _filled_by_callees(project: Project, module: Module, container: ast.AST) -> Iterator[_Input]:
    for mention in _mentions(module, container):
        if isinstance(call := module.source.holder(mention), ast.Call) and call.func is not mention:
            for home, function in callees(project, module, call):
                for parameter in function.args.args:
                    if passed_for(home, parameter, call) is mention:
                        yield from _filled_with(home, parameter, is_lent=True)
