"""Two idioms that worked until 2.4: `x.numpy()[0]` for one number, and `iter(loader).next()`."""

import ast
from collections.abc import Iterator

from ...syntax.binder import literal
from ..call_graph import CallGraph
from ..inference import Inference
from ..modules import Module
from ..values import Atom, Made, Many

_LOADERS = (".PyReader", ".DataLoader.from_generator")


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
