"""Public functions that 2.6 still has, but with parameters in other places or with other defaults."""

import ast

from ..analysis.values import kind_of
from ..engine.rewrite import Rewrite
from ..signatures import LATE
from ..syntax.binder import (
    NOT_LITERAL,
    BindError,
    Signature,
    argument_values,
    literal,
    passed,
    written_arguments,
)
from ..syntax.code import Code, literal_code

# 2.4.2 took these and did nothing with them.
_NEVER_READ = {"data_format"}
_ARANGE = ["start", "end", "step", "dtype"]


def run(rewrite: Rewrite) -> None:
    if rewrite.project.versions.of(rewrite.module).release != "2.4":
        return
    for node, name in rewrite.project.names.paddle_names(rewrite.module).items():
        call = rewrite.source.parents[node]
        if not isinstance(call, ast.Call) or call.func is not node:
            continue
        if change := LATE.change_of(name):
            _keep_meaning(rewrite, call, *change)
        elif name == "paddle.arange" and _counts_in_floats(rewrite, call):
            _add_keywords(rewrite, call, {"dtype": "int64"})


def _counts_in_floats(rewrite: Rewrite, call: ast.Call) -> bool:
    """Without a dtype, 2.4 gave int64 whatever the bounds were. So a step below 1 is of a later release."""
    step = passed(call, _ARANGE, "step")
    if step is not None and not (isinstance(size := literal(step), int | float) and abs(size) >= 1):
        return False
    bounds = (rewrite.project.value(rewrite.module, bound) for bound in argument_values(call))
    has_float = any(kind_of(atom) is float for bound in bounds for atom in bound)
    has_division = any(isinstance(getattr(bound, "op", None), ast.Div) for bound in argument_values(call))
    return (has_float or has_division) and passed(call, _ARANGE, "dtype") is None


def _keep_meaning(rewrite: Rewrite, call: ast.Call, old: Signature, new: Signature) -> None:
    editor = rewrite.editor
    try:
        given = old.bind(call)
    except BindError:
        return
    if lost := [name for name in given if name not in new.names and not new.takes_kwargs]:
        rewrite.todo(call, f"2.6 has no parameter `{lost[0]}` here. Remove it.")
        return
    has_moved = False
    for name, argument in given.items():
        if argument.keyword is None:
            has_moved |= new.positional[argument.index : argument.index + 1] != (name,)
            if has_moved:
                editor.wrap(argument.value, lambda code, name=name: Code(f"{name}={code.as_argument}"))  # type: ignore[misc]
    defaults = {
        name: value
        for name, value in old.defaults.items()
        if name in new.names and name not in given and name not in _NEVER_READ
        if value is not NOT_LITERAL and value != new.defaults.get(name, NOT_LITERAL)
    }
    if defaults:
        _add_keywords(rewrite, call, defaults)


def _add_keywords(rewrite: Rewrite, call: ast.Call, values: dict[str, object]) -> None:
    source, written = rewrite.source, written_arguments(call)
    keywords = (f"{name}={literal_code(value, source.quote_at(call)).text}" for name, value in values.items())
    end = source.end(call) - 1
    is_closed = not written or "," in source.text[source.end(written[-1]) : end].partition("#")[0]
    rewrite.editor.replace_text(end, end + 1, ", " * (not is_closed) + ", ".join(keywords) + ")")
