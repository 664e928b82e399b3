"""Attributes that hold a number, whatever object they are read from: `cfg.margin`, `self.args.decay`."""

import ast
import re
from collections.abc import Iterator

from ..syntax.binder import argument_values, literal
from ..syntax.source import last_word
from .modules import Module

_DECLARES_OPTION = re.compile(r"add_?(arg|option)\w*|DEFINE_(integer|float)")


def setting_names(modules: list[Module]) -> set[str]:
    """Numeric command-line options, and fields that are only ever set to a literal number."""
    found = {name for module in modules for name in _numeric_options(module)}
    others = set()
    for module in modules:
        for name, stores in module.stored_fields.items():
            statements = (module.source.parents[store] for store in stores)
            for value in (s.value if isinstance(s, ast.Assign) else None for s in statements):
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
