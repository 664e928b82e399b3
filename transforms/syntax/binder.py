"""The one argument binder: which parameter each argument of a call reaches."""

import ast
from dataclasses import dataclass
from functools import cache
from typing import Any, Final

# Stands for a value that the source does not spell out.
NOT_LITERAL: Final[Any] = ...


def literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return NOT_LITERAL


def same_value(one: object, other: object) -> bool:
    """Equal, where 0 is not False."""
    return one is not NOT_LITERAL and one == other and isinstance(one, bool) == isinstance(other, bool)


class BindError(Exception):
    """The call does not fit the signature."""


class HiddenArguments(BindError):
    """`*args` or `**kwargs` hides which parameters are passed."""


@dataclass(frozen=True)
class Argument:
    """`index` counts the arguments in the order in which they are written."""

    value: ast.expr
    keyword: str | None
    index: int


def written_arguments(call: ast.Call) -> list[ast.expr | ast.keyword]:
    arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    return sorted(arguments, key=lambda node: (node.lineno, node.col_offset))


@dataclass(frozen=True)
class Signature:
    positional: tuple[str, ...]
    keyword_only: tuple[str, ...]
    defaults: dict[str, Any]
    takes_args: bool
    takes_kwargs: bool

    @staticmethod
    @cache
    def parse(parameters: str) -> "Signature":
        function = ast.parse(f"lambda {parameters}: 0", mode="eval").body
        assert isinstance(function, ast.Lambda)
        return Signature.of(function.args)

    @staticmethod
    def of(arguments: ast.arguments) -> "Signature":
        positional = tuple(argument.arg for argument in (*arguments.posonlyargs, *arguments.args))
        keyword_only = tuple(argument.arg for argument in arguments.kwonlyargs)
        defaults = {name: literal(value) for name, value in default_nodes(arguments).items()}
        return Signature(positional, keyword_only, defaults, bool(arguments.vararg), bool(arguments.kwarg))

    @property
    def names(self) -> tuple[str, ...]:
        return self.positional + self.keyword_only

    def without_first(self) -> "Signature":
        """The signature of a method as its callers see it."""
        return Signature(
            self.positional[1:], self.keyword_only, self.defaults, self.takes_args, self.takes_kwargs
        )

    def bind(self, call: ast.Call) -> dict[str, Argument]:
        """The arguments by parameter, as Python binds them. Those that go to * or ** are left out."""
        if any(isinstance(value, ast.Starred) for value in call.args) or any(
            keyword.arg is None for keyword in call.keywords
        ):
            raise HiddenArguments("its arguments are passed with * or **")
        if len(call.args) > len(self.positional) and not self.takes_args:
            raise BindError(f"it takes at most {len(self.positional)} positional arguments")
        bound = {
            name: Argument(value, None, index)
            for index, (name, value) in enumerate(zip(self.positional, call.args, strict=False))
        }
        for index, keyword in enumerate(call.keywords, len(call.args)):
            if keyword.arg in bound:
                raise BindError(f"it is given `{keyword.arg}` twice")
            if keyword.arg in self.names:
                bound[keyword.arg] = Argument(keyword.value, keyword.arg, index)
            elif not self.takes_kwargs:
                raise BindError(f"it has no parameter `{keyword.arg}`")
        for name in self.names:
            if name not in bound and name not in self.defaults:
                raise BindError(f"it needs the argument `{name}`")
        return bound


def default_nodes(arguments: ast.arguments) -> dict[str, ast.expr]:
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(positional[len(positional) - len(arguments.defaults) :], arguments.defaults, strict=True),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return {argument.arg: value for argument, value in pairs if value is not None}
