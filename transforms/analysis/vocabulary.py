"""The names and strings that code holds, read from its tree so that comments and docstrings never count."""

import ast
from collections.abc import Sequence
from functools import cached_property

from ..syntax.source import walk
from .modules import Module


class Vocabulary:
    """The words of some modules. Each set is built when it is first asked for."""

    def __init__(self, modules: Sequence[Module]) -> None:
        self._modules = modules

    @cached_property
    def attributes(self) -> set[str]:
        """The `b` of every `a.b`."""
        return set().union(*(module.attributes for module in self._modules))

    @cached_property
    def stored_attributes(self) -> set[str]:
        """The `b` of every `a.b = ...`."""
        return {name for module in self._modules for name in module.stored_fields}

    @cached_property
    def called(self) -> set[str]:
        """The `f` of every `f()` and `a.f()`."""
        return {name for module in self._modules for name in module.calls_by_name}

    @cached_property
    def keywords(self) -> set[str]:
        """The `k` of every `f(k=...)`."""
        return {k.arg for module in self._modules for k in module.source.nodes(ast.keyword) if k.arg}

    @cached_property
    def names(self) -> set[str]:
        """Variables, attributes, and each part of what is imported."""
        found = self.attributes.union(*(module.variables for module in self._modules))
        for source in (module.source for module in self._modules):
            found.update(part for alias in source.nodes(ast.alias) for part in alias.name.split("."))
            found.update(part for s in source.nodes(ast.ImportFrom) for part in (s.module or "").split("."))
        return found

    @cached_property
    def strings(self) -> set[str]:
        return {str(node.value) for module in self._modules for node in module.strings}


def names_in(node: ast.AST) -> set[str]:
    """The variables and attributes that are named anywhere inside a node."""
    return {
        part.id if isinstance(part, ast.Name) else part.attr
        for part in walk(node)
        if isinstance(part, ast.Name | ast.Attribute)
    }
