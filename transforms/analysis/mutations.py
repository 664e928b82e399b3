"""Where a function changes an object, so that running it a second time would not do the same."""

import ast
from collections.abc import Callable, Iterator

from ..syntax.binder import literal
from ..syntax.source import called_word, last_word, walk
from ..syntax.trees import method_call, root_name
from .dygraph.objects import assigned_values
from .modules import Module
from .values import ARRAY, Value, containers

# The code, and the object that it changes
Mutation = tuple[ast.AST, ast.expr]
_ADD_UP = ("append", "extend", "pop", "popleft", "popitem", "remove", "reverse", "insert", "setdefault")
# A second call of these changes nothing more.
_SETTLE = ("add", "clear", "discard", "fill", "sort", "update")
CHANGING_METHODS = (*_ADD_UP, *_SETTLE)
_MAKE_ITERATORS = ("enumerate", "filter", "iter", "map", "reversed", "zip")


def mutations(module: Module, function: ast.AST) -> Iterator[Mutation]:
    """Setting a value counts only after the old one was read."""
    nodes = walk(function)
    for node in nodes:
        if isinstance(node, ast.AugAssign) and not isinstance(node.target, ast.Name):
            yield node, node.target
        elif found := method_call(node, *_ADD_UP):
            yield found
        elif isinstance(node, ast.Name) and uses_up(module, node):
            yield node, node
        elif (changed := _set_by(node)) and not isinstance(module.source.parents[node], ast.AugAssign):
            end = module.source.end(module.source.statement(node))
            if any(_reads(module, read, node) and module.source.end(read) <= end for read in nodes):
                yield node, changed


def changes_self(module: Module, method: ast.AST) -> bool:
    roots = (last_word(root_name(changed)) for _, changed in mutations(module, method))
    return getattr(method, "name", "") != "__init__" and "self" in roots


def updated_aliases(
    module: Module, function: ast.FunctionDef, value_of: Callable[[Module, ast.expr], Value]
) -> Iterator[Mutation]:
    """The `table` of `own = table` and `own += more`, if it is a list or an array."""
    for update in module.nodes_in(function, ast.AugAssign):
        sources = assigned_values(module, update.target) if isinstance(update.target, ast.Name) else []
        for source in (source or update.target for source in sources):  # A parameter has none.
            if isinstance(source, ast.Name | ast.Attribute):
                if (value := value_of(module, source)) >= ARRAY or containers(value):
                    yield update, source


def is_setting(module: Module, change: ast.AST) -> bool:
    """Whether it gives a global a constant, which comes to the same however often it is done."""
    statement = module.source.parents[change]
    is_one_place = not isinstance(change, ast.Subscript) or isinstance(change.slice, ast.Constant)
    return is_one_place and isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Constant)


def _set_by(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return None if isinstance(node.ctx, ast.Load) else node
    return found[1] if (found := method_call(node, *_SETTLE)) else None


def _reads(module: Module, read: ast.AST, write: ast.AST) -> bool:
    if isinstance(write, ast.Attribute):
        match read:
            case (
                ast.Attribute(value=owner, attr=field, ctx=ast.Load())
                | ast.Call(
                    func=ast.Name(id="getattr" | "hasattr"), args=[owner, ast.Constant(value=field), *_]
                )
            ):
                return field == write.attr and ast.unparse(owner) == ast.unparse(write.value)
        return False
    table = write.value if isinstance(write, ast.Subscript) else _set_by(write)
    if table is None or type(read) is not type(table) or ast.unparse(read) != ast.unparse(table):
        return False
    user = module.source.parents[read]
    if _set_by(user) or _set_by(module.source.parents[user]) is read:
        return False
    keys = [literal(part.slice) for part in (user, write) if isinstance(part, ast.Subscript)]
    return not (len(keys) == 2 and all(isinstance(key, str) for key in keys) and keys[0] != keys[1])


def uses_up(module: Module, name: ast.Name) -> bool:
    """Whether it reads an iterator. What `next` takes from one can be remembered instead."""
    values = assigned_values(module, name) if isinstance(name.ctx, ast.Load) else []
    is_iterator = any(isinstance(v, ast.GeneratorExp) or called_word(v) in _MAKE_ITERATORS for v in values)
    return is_iterator and called_word(module.source.parents[name]) != "next"


def is_kept_by_closure(module: Module, name: ast.Name) -> bool:
    """Whether it belongs to an outer function that returns the one that it stands in."""
    function, scopes = module.function_of(name), module.scopes
    owners = {scopes.scope_of[binding].node for binding in scopes.reaching.get(name, ())}
    is_returned = any(type(module.source.parents[use]) is ast.Return for use in scopes.uses.get(function, ()))  # type: ignore[arg-type]
    return is_returned and function not in owners
