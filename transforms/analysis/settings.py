"""Attributes that hold a number, whatever object they are read from: `cfg.margin`, `self.args.decay`."""

import ast
import re
from collections.abc import Iterator

from ..syntax.binder import argument_values, literal
from ..syntax.source import last_word
from .modules import Module

_DECLARES_OPTION = re.compile(r"add_?(arg|option)\w*|DEFINE_(integer|float)")
_MAKES_FIELDS = re.compile(r"\w[Dd]ict$|Namespace$")  # Such as EasyDict
_FIELDS_OF_LAYERS = {"weight", "bias", "scale"}


def setting_names(modules: list[Module]) -> set[str]:
    """Numeric command-line options and fields that are set to a literal number, unless they get more."""
    found = {name for module in modules for name in _numeric_options(module)}
    others = set(_FIELDS_OF_LAYERS)
    for name, value in (field for module in modules for field in _fields(module)):
        if value and type(literal(value)) in (int, float):
            found.add(name)
        elif not (isinstance(value, ast.Attribute) and value.attr == name):
            others.add(name)
    return found - others


def _numeric_options(module: Module) -> Iterator[str]:
    for word in filter(_DECLARES_OPTION.fullmatch, module.calls_by_name):
        for call in module.calls_by_name[word]:
            if word.startswith("DEFINE") or {"int", "float"} & {*map(last_word, argument_values(call))}:
                names = (name for name in map(literal, call.args[:2]) if isinstance(name, str))
                yield from (name.lstrip("-").replace("-", "_") for name in names)


def _fields(module: Module) -> Iterator[tuple[str, ast.expr | None]]:
    """Each way in which an object gets a field, with the value where that is in sight."""
    for name, stores in module.stored_fields.items():
        statements = (module.source.parents[store] for store in stores)
        yield from ((name, s.value if isinstance(s, ast.Assign) else None) for s in statements)
    yield from ((last_word(statement.target), None) for statement in module.source.nodes(ast.AnnAssign))
    for call in module.calls_by_name.get("namedtuple", ()):
        yield from ((word, None) for word in re.findall(r"\w+", ast.unparse(call)))
    for word in filter(_MAKES_FIELDS.search, module.calls_by_name):
        for call in module.calls_by_name[word]:
            yield from ((keyword.arg or "", keyword.value) for keyword in call.keywords)
            for table in (value for value in call.args if isinstance(value, ast.Dict)):
                pairs = zip(table.keys, table.values, strict=True)
                yield from ((str(literal(key)), value) for key, value in pairs if key)
