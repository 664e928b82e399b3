"""Names that the Python and NumPy of Paddle 2.6 no longer have."""

import ast
import collections.abc
from functools import partial

from ..engine.rewrite import Rewrite
from ..syntax.code import Code
from .imports import cut_aliases

# The builtin that each was, and NumPy's own name for where that builtin is shadowed.
_NUMPY_ALIASES = {
    "numpy.bool": ("bool", "bool_"),
    "numpy.complex": ("complex", "complex128"),
    "numpy.float": ("float", "float64"),
    "numpy.int": ("int", "int_"),
    "numpy.long": ("int", "int_"),
    "numpy.object": ("object", "object_"),
    "numpy.str": ("str", "str_"),
    "numpy.unicode": ("str", "str_"),
}
_MOVED_TO_ABC = set(collections.abc.__all__)
_ATTRIBUTES = {"clock", "asscalar", *_MOVED_TO_ABC, *(name.partition(".")[2] for name in _NUMPY_ALIASES)}


def run(rewrite: Rewrite) -> None:
    if not rewrite.project.belongs_to_paddle(rewrite.module):
        return
    names, module, source = rewrite.project.names, rewrite.module, rewrite.source
    need_abc: set[ast.stmt] = set()
    for node in source.nodes(ast.Attribute):
        if node.attr in _ATTRIBUTES and isinstance(node.ctx, ast.Load):
            need_abc.update(_attribute(rewrite, node, names.external(module, node) or ""))
    for origin in need_abc if "import collections.abc" not in source.text else ():
        rewrite.editor.insert_after(origin, lambda: ["import collections.abc"])
    for name in source.nodes(ast.Name) if "xrange" in source.text else ():
        if (
            name.id == "xrange"
            and names.external(module, name) == "builtins.xrange"
            and _is_loop_or_call(rewrite, name)
        ):
            if _is_shadowed(rewrite, name, "range"):
                rewrite.todo(
                    name, "Python 3 has no xrange, and `range` means something else here. Rename that."
                )
            else:
                rewrite.editor.replace(name, partial(Code, "range"))
    for statement in source.nodes(ast.ImportFrom):
        if statement.module == "collections" and not statement.level and not _is_fallback(rewrite, statement):
            _import_from_abc(rewrite, statement)


def _is_loop_or_call(rewrite: Rewrite, name: ast.Name) -> bool:
    """`range = xrange` and a bare `xrange` are there to find out which Python this is."""
    return not isinstance(rewrite.source.parents[name], ast.Expr | ast.Assign) and isinstance(
        name.ctx, ast.Load
    )


def _is_shadowed(rewrite: Rewrite, node: ast.expr, builtin: str) -> bool:
    scopes = rewrite.module.scopes_around(node)
    return any(builtin in scope.bindings and not isinstance(scope.node, ast.ClassDef) for scope in scopes)


def _is_fallback(rewrite: Rewrite, node: ast.AST) -> bool:
    """Whether it is one branch of code that already knows about collections.abc."""
    branching = (a for a in rewrite.source.ancestors(node) if isinstance(a, ast.Try | ast.If))
    return any("collections.abc" in rewrite.source.segment(parent) for parent in branching)


def _attribute(rewrite: Rewrite, node: ast.Attribute, name: str) -> list[ast.stmt]:
    """Gives the imports of `collections` that now need `collections.abc` beside them."""
    editor, end = rewrite.editor, rewrite.source.end(node)
    rename = partial(editor.replace_text, end - len(node.attr), end)
    parent = rewrite.source.parents[node]
    if name in _NUMPY_ALIASES:
        builtin, own = _NUMPY_ALIASES[name]
        rename(own) if _is_shadowed(rewrite, node, builtin) else editor.replace(node, partial(Code, builtin))
    elif name == "time.clock":
        rename("process_time")
    elif name == "numpy.asscalar" and isinstance(parent, ast.Call) and parent.func is node and parent.args:
        editor.replace(parent, lambda: Code(f"{editor.code(parent.args[0]).standing_alone().as_atom}.item()"))
    elif (
        name == f"collections.{node.attr}" and node.attr in _MOVED_TO_ABC and not _is_fallback(rewrite, node)
    ):
        rename(f"abc.{node.attr}")
        return rewrite.project.names.origins(rewrite.module, node)
    return []


def _import_from_abc(rewrite: Rewrite, statement: ast.ImportFrom) -> None:
    moved = [alias for alias in statement.names if alias.name in _MOVED_TO_ABC]
    if len(moved) == len(statement.names):
        end = rewrite.source.text.index("collections", rewrite.source.start(statement)) + len("collections")
        rewrite.editor.replace_text(end - 1, end, "s.abc")
    elif moved:
        cut_aliases(rewrite, statement, moved)
        line = "from collections.abc import " + ", ".join(map(ast.unparse, moved))
        rewrite.editor.insert_after(statement, lambda: [line])
