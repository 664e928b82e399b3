"""A rule's new form: 2.x code in which the old parameter names stand for the user's arguments."""

import ast
from collections.abc import Collection
from functools import cache

from .helpers import MODULE, runtime_helpers
from .signatures import NEW
from .syntax.binder import BindError, Signature
from .syntax.source import Source

FUNCTIONAL = "paddle.nn.functional"
_ROOTS = {"paddle": "paddle", "F": FUNCTIONAL, MODULE: MODULE}
_BUILTINS = {"int", "float", "list", "len"}


class RuleError(ValueError):
    """A rule names something that the real 1.8.5 or 2.6.2 lacks, or loses an argument."""


def new_signature(dotted: str) -> Signature | None:
    if dotted.startswith(f"{MODULE}."):
        return runtime_helpers()[dotted.removeprefix(f"{MODULE}.")].signature
    return NEW.signature(dotted)


class Template:
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self.source = Source(text)
        except SyntaxError as error:
            raise RuleError(f"`{text}` is no Python: {error.msg}") from error
        match self.source.tree.body:
            case [ast.Expr(value=root)]:
                self.root: ast.expr = root
            case _:
                raise RuleError(f"`{text}` is not one expression")
        self.new_names: dict[ast.expr, str] = {}
        self.placeholders: list[ast.Name] = []
        for name in self.source.nodes(ast.Name):
            if name.id in _ROOTS:
                self._add_new_name(name)
            elif name.id not in _BUILTINS:
                self.placeholders.append(name)
        self.parameters = {name.id for name in self.placeholders}

    def _add_new_name(self, name: ast.Name) -> None:
        node: ast.expr = name
        dotted = _ROOTS[name.id]
        while isinstance(parent := self.source.parents[node], ast.Attribute):
            node, dotted = parent, f"{dotted}.{parent.attr}"
        self.new_names[node] = dotted

    @property
    def sole_name(self) -> str | None:
        """The 2.x name, where the template is nothing else."""
        return self.new_names.get(self.root)

    @property
    def calls_helper(self) -> bool:
        return self.text.startswith(f"{MODULE}.")

    def signature(self, call: ast.Call) -> Signature | None:
        dotted = self.new_names.get(call.func)
        return None if dotted is None else new_signature(dotted)

    def check(self, parameters: Collection[str]) -> None:
        if unknown := self.parameters.difference(parameters):
            raise RuleError(f"`{self.text}` uses `{min(unknown)}`, which is no parameter of the 1.8.5 API")
        for dotted in self.new_names.values():
            if dotted not in NEW and dotted.removeprefix(f"{MODULE}.") not in runtime_helpers():
                raise RuleError(f"`{self.text}` names {dotted}, which 2.6.2 lacks")
        for call in self.source.nodes(ast.Call):
            try:
                if signature := self.signature(call):
                    signature.bind(call)
            except BindError as error:
                raise RuleError(
                    f"`{self.text}` calls {self.new_names[call.func]} wrongly: {error}"
                ) from error

    def inside(self, outer: str) -> "Template":
        """This template as the `{}` of another, which puts it in an argument or before a dot."""
        bare = isinstance(self.root, ast.Call | ast.Name | ast.Subscript) or not outer.startswith("{}")
        return template(outer.replace("{}", self.text if bare else f"({self.text})"))


@cache
def template(text: str) -> Template:
    return Template(text)
