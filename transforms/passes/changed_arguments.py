"""Public functions that 2.6 still has, but with parameters in other places or with other defaults."""

import ast

from ..engine.rewrite import Rewrite
from ..signatures import LATE
from ..syntax.binder import NOT_LITERAL, BindError, Signature, written_arguments
from ..syntax.code import Code, literal_code

# 2.4.2 took these and did nothing with them.
_NEVER_READ = {"data_format"}


def run(rewrite: Rewrite) -> None:
    if rewrite.project.versions.of(rewrite.module).release != "2.4":
        return
    for node, name in rewrite.project.names.paddle_names(rewrite.module).items():
        call = rewrite.source.parents[node]
        if (change := LATE.change_of(name)) and isinstance(call, ast.Call) and call.func is node:
            _keep_meaning(rewrite, call, *change)


def _keep_meaning(rewrite: Rewrite, call: ast.Call, old: Signature, new: Signature) -> None:
    source, editor = rewrite.source, rewrite.editor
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
    defaults = [
        f"{name}={literal_code(value, source.quote_at(call)).text}"
        for name, value in old.defaults.items()
        if name in new.names and name not in given and name not in _NEVER_READ
        if value is not NOT_LITERAL and value != new.defaults.get(name, NOT_LITERAL)
    ]
    if defaults:
        written = written_arguments(call)
        end = source.end(call) - 1
        is_closed = not written or "," in source.text[source.end(written[-1]) : end].partition("#")[0]
        editor.replace_text(end, end + 1, ", " * (not is_closed) + ", ".join(defaults) + ")")
