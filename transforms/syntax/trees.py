"""Small questions about a piece of syntax, which need no scopes."""

import ast
from collections.abc import Iterable

from .source import Node, last_word, walk

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def parts_of(root: ast.AST, *kinds: type[Node]) -> list[Node]:
    return [node for node in walk(root) if isinstance(node, kinds)]


def loads(root: ast.AST) -> list[ast.Name]:
    """The names that are read. `x += 1` reads one too."""
    augmented = {node.target for node in walk(root) if isinstance(node, ast.AugAssign)}
    names = (node for node in walk(root) if isinstance(node, ast.Name))
    found = [name for name in names if isinstance(name.ctx, ast.Load) or name in augmented]
    return sorted(found, key=lambda name: (name.lineno, name.col_offset))


def stores(root: ast.AST) -> list[ast.Name]:
    found = [node for node in walk(root) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    return sorted(found, key=lambda name: (name.lineno, name.col_offset))


def read_names(roots: Iterable[ast.AST]) -> set[str]:
    return {name.id for root in roots for name in loads(root)}


def bound_names(roots: Iterable[ast.AST]) -> set[str]:
    return {name.id for root in roots for name in stores(root)}


def attributes_of(root: ast.AST, owner: str) -> set[str]:
    """The `b` of each `owner.b`."""
    return {node.attr for node in parts_of(root, ast.Attribute) if getattr(node.value, "id", None) == owner}


def root_name(node: ast.AST) -> ast.Name | None:
    """The `a` of `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node if isinstance(node, ast.Name) else None


def method_call(node: ast.AST, *names: str) -> tuple[ast.Call, ast.expr] | None:
    """The call and its receiver, if it is `receiver.name(...)`."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in names:
        return node, node.func.value
    return None


def is_decorated(node: ast.AST, *words: str) -> bool:
    """Whether it has `@word` or `@module.word`."""
    return any(last_word(decorator) in words for decorator in getattr(node, "decorator_list", ()))


def is_property(node: ast.AST) -> bool:
    """Also under a decorator such as `cached_property` or `lazy_property`."""
    return any(last_word(decorator).endswith("property") for decorator in getattr(node, "decorator_list", ()))
