"""A Python 2 `str` was text and bytes at once. Here it becomes text, unless it is used as binary data."""

import ast
import codecs
from contextlib import suppress

from ...analysis.dygraph.objects import MethodCall, assigned_values, method_calls
from ...analysis.python2 import is_guarded
from ...engine.call_edits import method_to_helper
from ...engine.rewrite import Rewrite
from ...syntax.binder import literal, passed
from .library_calls import calls_of, set_text

_PICKLE = ("pickle", "cPickle", "six.moves.cPickle")
_TAKE_BYTES = {"b64encode", "crc32", "len", "md5", "pack", "send", "sendall", "sha1", "sha256", "update"}
_TAKE_TEXT_FILES = {
    "csv.reader",
    "csv.writer",
    "csv.DictReader",
    "csv.DictWriter",
    "json.dump",
    "builtins.enumerate",
}


def run(rewrite: Rewrite) -> None:
    _default_encoding(rewrite)
    for package in _PICKLE:
        for position, name in enumerate(("load", "dump")):
            for call in calls_of(rewrite, f"{package}.{name}"):
                _pickle(rewrite, call, position)
    if rewrite.module.was_python2:
        for method in method_calls([rewrite.module], "decode", "encode"):
            _recoding(rewrite, method)
        for call in calls_of(rewrite, "builtins.open"):
            _text_file(rewrite, call)
    for call in calls_of(rewrite, "builtins.unicode"):
        if call.args[1:]:
            rewrite.claimed.add(call.func)
            rewrite.rename(call.func, "fluid_compat.decoded")
    for call in calls_of(rewrite, "builtins.file"):
        rewrite.rename(call.func, "open")


def _default_encoding(rewrite: Rewrite) -> None:
    calls = list(calls_of(rewrite, "sys.setdefaultencoding"))
    reloads = rewrite.module.calls_by_name.get("reload", []) if calls else []
    for call in [*calls, *(call for call in reloads if list(map(ast.unparse, call.args)) == ["sys"])]:
        if isinstance(statement := rewrite.source.parents[call], ast.Expr):
            rewrite.claimed.add(call.func)
            rewrite.editor.remove(statement)


def _codec(call: ast.Call) -> str | None:
    name = passed(call, ["encoding"], "encoding")
    with suppress(LookupError, TypeError):
        return codecs.lookup(literal(name)).name if name else "ascii"
    return None


def _recoding(rewrite: Rewrite, method: MethodCall) -> None:
    call, module, codec = method.node, rewrite.module, _codec(method.node)
    if codec is None or is_guarded(module, call):
        return
    if codec == "ascii" and not call.args and rewrite.project.call_graph.targets(module, method.method):
        return
    user = getattr(rewrite.source.parents[call], "func", None)
    if codec not in ("utf-8", "ascii"):
        rewrite.todo(
            call, f"in Python 3 a file gives text. Open it with encoding='{codec}', and remove this call."
        )
    elif method.method.attr == "decode":
        method_to_helper(rewrite, method, "decoded")
    elif getattr(user, "attr", getattr(user, "id", None)) not in _TAKE_BYTES:
        statement = rewrite.source.parents[call]
        if isinstance(statement, ast.Assign) and list(map(ast.unparse, statement.targets)) == [
            method.receiver_text
        ]:
            rewrite.editor.remove(statement)
        else:
            rewrite.editor.replace(call, lambda: rewrite.editor.code(method.receiver))


def _opened_by(rewrite: Rewrite, file: ast.expr) -> list[ast.Call]:
    module, makers = rewrite.module, list[ast.expr | None]([file])
    if isinstance(file, ast.Name):
        holders = (module.source.parents[binding] for binding in module.scopes.reaching.get(file, ()))
        makers = [*assigned_values(module, file), *(getattr(h, "context_expr", None) for h in holders)]
    calls = (call for call in makers if isinstance(call, ast.Call))
    return [
        c
        for c in calls
        if rewrite.project.names.external(module, c.func) in ("builtins.open", "builtins.file")
    ]


def _pickle(rewrite: Rewrite, call: ast.Call, position: int) -> None:
    if len(call.args) <= position:
        return
    for opening in _opened_by(rewrite, call.args[position]):
        mode = passed(opening, ["file", "mode"], "mode")
        if mode is None and opening.args and opening.args[0] not in rewrite.claimed:
            rewrite.claimed.add(opening.args[0])
            quote = rewrite.source.quote_at(opening)
            rewrite.editor.replace_text(
                rewrite.source.end(opening) - 1, rewrite.source.end(opening), f", {quote}rb{quote})"
            )
        elif isinstance(mode, ast.Constant) and "b" not in str(mode.value):
            if not rewrite.editor.is_replaced(mode):
                set_text(rewrite, mode, str(mode.value).replace("t", "").replace("U", "") + "b")
    if rewrite.module.was_python2 and position == 0 and not call.keywords:
        rewrite.rename(call.func, "fluid_compat.load_pickle")


def _text_file(rewrite: Rewrite, opening: ast.Call) -> None:
    """A file that was opened as binary, but only read by lines or written text to."""
    mode, parents = passed(opening, ["file", "mode"], "mode"), rewrite.source.parents
    if not isinstance(mode, ast.Constant) or "b" not in str(mode.value):
        return
    holder = parents[opening]
    names = getattr(holder, "targets", None) or [getattr(holder, "optional_vars", None)]
    uses: list[ast.expr] = [use for name in names if name for use in rewrite.module.scopes.uses.get(name, ())]
    uses = [use for use in uses or [opening] if getattr(parents[use], "attr", None) not in ("close", "flush")]
    if uses and all(_is_used_for_text(rewrite, use) for use in uses):
        set_text(rewrite, mode, str(mode.value).replace("b", ""))


def _is_used_for_text(rewrite: Rewrite, file: ast.expr) -> bool:
    parents = rewrite.source.parents
    match parent := parents[file]:
        case ast.For() | ast.comprehension() | ast.Attribute(attr="readline" | "readlines"):
            return True
        case ast.keyword(arg="file"):
            return getattr(getattr(parents[parent], "func", None), "id", None) == "print"
        case ast.Call():
            return rewrite.project.names.external(rewrite.module, parent.func) in _TAKE_TEXT_FILES
        case ast.Attribute(attr="write" | "writelines"):
            parts = list(ast.walk(parents[parent]))
            is_packed = any(getattr(part, "attr", None) in ("pack", "tostring", "tobytes") for part in parts)
            return not is_packed and any(isinstance(getattr(part, "value", None), str) for part in parts)
    return False
