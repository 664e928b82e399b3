"""The one argument binder: which parameter each argument of a call reaches."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, repeat
from typing import Any, Final

# Stands for a value that the source does not spell out.
NOT_LITERAL: Final[Any] = ...


def literal(node: ast.expr) -> Any:
    # For the commonest nodes, literal_eval and its exception cost too much.
    if type(node) is ast.Constant:
        return node.value
    if type(node) in (ast.Name, ast.Attribute, ast.Subscript) or (type(node) is ast.Call and node.args):
        return NOT_LITERAL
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


def argument_values(call: ast.Call) -> list[ast.expr]:
    return call.args + [keyword.value for keyword in call.keywords]


def keyword_value(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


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

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.positional + self.keyword_only

    def without_first(self) -> "Signature":
        """The signature of a method as its callers see it."""
        return replace(self, positional=self.positional[1:])

    def bind(self, call: ast.Call, former: Mapping[str, str | None] = {}) -> dict[str, Argument]:
        """The arguments by parameter, as Python binds them. Those that go to * or ** are left out.

        `former` gives the parameter that took the place of an earlier one, or None to pass over that.
        """
        if ast.Starred in map(type, call.args) or any(keyword.arg is None for keyword in call.keywords):
            raise HiddenArguments("its arguments are passed with * or **")
        if len(call.args) > len(self.positional) and not self.takes_args:
            raise BindError(f"it takes at most {len(self.positional)} positional arguments")
        arguments = [(name, None, value) for name, value in _by_position(call, self.positional)]
        bound: dict[str, Argument] = {}
        for index, (written, keyword, value) in enumerate(
            [*arguments, *((keyword.arg, keyword.arg, keyword.value) for keyword in call.keywords)]
        ):
            name = written and former.get(written, written)
            if name in bound:
                raise BindError(f"it is given `{name}` twice")
            if name in self.names:
                bound[name] = Argument(value, keyword, index)
            elif name and not self.takes_kwargs:
                raise BindError(f"it has no parameter `{name}`")
        for name in self.names:
            if name not in bound and name not in self.defaults and former.get(name, name):
                raise BindError(f"it needs the argument `{name}`")
        return bound

    def bind_past_stars(self, call: ast.Call) -> dict[str, Argument]:
        """As `bind`, where a parameter that `*args` or `**kwargs` may reach gets a Starred."""
        given = ((name, passed(call, self.positional, name)) for name in self.names)
        return {name: Argument(value, name, index) for index, (name, value) in enumerate(given) if value}


def _by_position(call: ast.Call, positional: Sequence[str]) -> Iterator[tuple[str | None, ast.expr]]:
    """Each argument without a keyword, after the parameter in whose place it stands."""
    return zip(chain(positional, repeat(None)), call.args, strict=False)


def passed(call: ast.Call, positional: Sequence[str], parameter: str) -> ast.expr | None:
    """What a call that may not fit gives one parameter: None if nothing, a Starred if that is hidden."""
    hidden = None
    if parameter in positional:
        for name, value in _by_position(call, positional):
            if name == parameter and not hidden:
                return value
            if type(value) is ast.Starred:
                hidden = hidden or value
    for keyword in call.keywords:
        if keyword.arg == parameter:
            return keyword.value
        if keyword.arg is None:
            hidden = hidden or ast.Starred(keyword.value, ast.Load())
    return hidden


def passed_in_sight(call: ast.Call, parameters: str) -> ast.expr | None:
    """What a call spells out for the last of these leading parameters."""
    positional = parameters.split()
    value = passed(call, positional, positional[-1])
    return None if isinstance(value, ast.Starred) else value


def default_nodes(arguments: ast.arguments) -> dict[str, ast.expr]:
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(positional[len(positional) - len(arguments.defaults) :], arguments.defaults, strict=True),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return {argument.arg: value for argument, value in pairs if value is not None}
