"""A rule's new form: 2.x code in which the old parameter names stand for the user's arguments."""

import ast
import sys
from collections.abc import Callable, Collection
from functools import cache, partial

from ..analysis.modules import HELPER_MODULE
from ..compat.helpers import runtime_helpers
from ..signatures import NEW
from ..syntax.binder import BindError, Signature
from ..syntax.code import Code, literal_code
from ..syntax.editor import Editor
from ..syntax.memo import memoized
from ..syntax.source import Source, walk

FUNCTIONAL = "paddle.nn.functional"
_ROOTS = {"paddle": "paddle", "F": FUNCTIONAL, HELPER_MODULE: HELPER_MODULE}
_BUILTINS = {"int", "float", "list", "len", "ord"}

# Says how a dotted 2.x name is written at some place.
Speller = Callable[[str], str]


def declaring_line() -> str:
    """The place outside the engine at which a rule is being made."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


class RuleError(ValueError):
    """A rule names something that the real 1.8.5 or 2.6.2 lacks, or loses an argument."""

    def __init__(self, reason: str, place: str | None = None) -> None:
        self.reason = reason
        super().__init__(f"{place or declaring_line()}: {reason}")


def new_signature(dotted: str) -> Signature | None:
    if dotted.startswith(f"{HELPER_MODULE}."):
        return runtime_helpers()[dotted.removeprefix(f"{HELPER_MODULE}.")].signature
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
        return self.text if self.text in _BUILTINS else self.new_names.get(self.root)

    @property
    def calls_helper(self) -> bool:
        return self.text.startswith(f"{HELPER_MODULE}.")

    @memoized
    def parameters_in(self, node: ast.AST) -> list[str]:
        return [name.id for name in walk(node) if name in self.placeholders]

    def signature(self, call: ast.Call) -> Signature | None:
        dotted = self.new_names.get(call.func)
        return None if dotted is None else new_signature(dotted)

    def check(self, parameters: Collection[str]) -> None:
        if unknown := self.parameters.difference(parameters):
            raise RuleError(f"`{self.text}` uses `{min(unknown)}`, which is no parameter of the 1.8.5 API")
        for dotted in self.new_names.values():
            if dotted not in NEW and dotted.removeprefix(f"{HELPER_MODULE}.") not in runtime_helpers():
                owner = "compat/runtime" if dotted.startswith(HELPER_MODULE) else "2.6.2"
                raise RuleError(f"`{self.text}` names {dotted}, which {owner} lacks")
        for call in self.source.nodes(ast.Call):
            try:
                if signature := self.signature(call):
                    signature.bind(call)
            except BindError as error:
                raise RuleError(
                    f"`{self.text}` calls {self.new_names[call.func]} wrongly: {error}"
                ) from error

    def render(
        self,
        spell: Speller,
        quote: str,
        fill: Callable[[ast.Name], Code],
        write_call: Callable[[ast.Call, Editor], Code] | None = None,
    ) -> Code:
        """The one renderer. `fill` gives the code of a placeholder, and `write_call` lays out a call anew."""
        editor = Editor(self.source)
        for node, dotted in self.new_names.items():
            editor.replace(node, partial(lambda dotted: Code(spell(dotted)), dotted))
        for name in self.placeholders:
            editor.replace(name, partial(fill, name))
        for constant in self.source.nodes(ast.Constant):
            if isinstance(constant.value, str):
                editor.replace(constant, partial(literal_code, constant.value, quote))
        if write_call:
            for call in self.source.nodes(ast.Call):
                editor.replace(call, partial(write_call, call, editor))
        return editor.code(self.root)

    def inside(self, outer: str) -> "Template":
        """This template as the `{}` of another, which puts it in an argument or before a dot."""
        bare = isinstance(self.root, ast.Call | ast.Name | ast.Subscript) or not outer.startswith("{}")
        return template(outer.replace("{}", self.text if bare else f"({self.text})"))


@cache
def template(text: str) -> Template:
    return Template(text)
