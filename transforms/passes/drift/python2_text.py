"""A Python 2 `str` was text and bytes at once. Here it becomes text, unless it is used as binary data."""

import ast
import codecs
from contextlib import suppress

from ...analysis.dygraph.objects import MethodCall, method_calls
from ...analysis.python2 import is_guarded
from ...engine.call_edits import method_to_helper
from ...engine.rewrite import Rewrite
from ...syntax.binder import literal, passed
from .library_calls import calls_of, set_text
from .python2_bytes import Bytes, opened_by, set_mode

_PICKLE = ("pickle", "cPickle", "six.moves.cPickle")
# Python 3 has these only in `codecs`, or not at all.
_TRANSFORMS = {"base64", "bz2", "hex", "rot13", "rot_13", "string_escape", "unicode_escape", "zlib"}
_OPEN_WITH = "in Python 3 a file gives text. Open it with encoding='{}', and remove this call."


def run(rewrite: Rewrite) -> None:
    _default_encoding(rewrite)
    for package in _PICKLE:
        for position, name in enumerate(("load", "dump")):
            for call in calls_of(rewrite, f"{package}.{name}"):
                _pickle(rewrite, call, position)
    if rewrite.module.was_python2:
        binary = Bytes(rewrite)
        for method in method_calls([rewrite.module], "decode", "encode"):
            _recoding(rewrite, method, binary)
        binary.convert()
    for call in calls_of(rewrite, "builtins.unicode"):
        if call.args[1:]:
            rewrite.claimed.add(call.func)
            rewrite.rename(call.func, "fluid_compat.decoded")
            if (codec := _codec(call.args[1])) not in (None, "utf-8", "ascii"):
                rewrite.todo(call, _OPEN_WITH.format(codec))
    for call in calls_of(rewrite, "builtins.file"):
        rewrite.rename(call.func, "open")


def _default_encoding(rewrite: Rewrite) -> None:
    calls = list(calls_of(rewrite, "sys.setdefaultencoding"))
    reloads = rewrite.module.calls_by_name.get("reload", []) if calls else []
    for call in [*calls, *(call for call in reloads if list(map(ast.unparse, call.args)) == ["sys"])]:
        if isinstance(statement := rewrite.source.parents[call], ast.Expr):
            rewrite.claimed.add(call.func)
            rewrite.editor.remove(statement)


def _codec(name: ast.expr | None) -> str | None:
    with suppress(LookupError, TypeError):
        return codecs.lookup(literal(name)).name if name else "ascii"
    return None


def _recoding(rewrite: Rewrite, method: MethodCall, binary: Bytes) -> None:
    call, module = method.node, rewrite.module
    name = passed(call, ["encoding"], "encoding")
    if is_guarded(module, call) or (not name and rewrite.project.call_graph.targets(module, method.method)):
        return
    codec, statement = _codec(name), rewrite.source.parents[call]
    if isinstance(name, ast.Constant) and str(name.value).replace("-", "_") in _TRANSFORMS:
        rewrite.todo(call, f"Python 3 keeps text and bytes apart. Use codecs.{method.method.attr} on bytes.")
    elif codec not in (None, "utf-8", "ascii"):
        rewrite.todo(call, _OPEN_WITH.format(codec))
    elif codec and method.method.attr == "decode":
        method_to_helper(rewrite, method, "decoded")
    elif codec and not binary.keeps(call):
        targets = statement.targets if isinstance(statement, ast.Assign) else []
        if codec == "ascii" and passed(call, ["encoding", "errors"], "errors"):
            rewrite.wrap(call, "x.decode()")  # It drops or replaces characters.
        elif isinstance(statement, ast.Assign) and list(map(ast.unparse, targets)) == [method.receiver_text]:
            rewrite.editor.remove(statement)
        else:
            rewrite.editor.replace(call, lambda: rewrite.editor.code(method.receiver))


def _pickle(rewrite: Rewrite, call: ast.Call, position: int) -> None:
    if len(call.args) <= position:
        return
    for opening in opened_by(rewrite, call.args[position]):
        mode = passed(opening, ["file", "mode"], "mode")
        if mode is None and not rewrite.editor.is_replaced(opening):
            set_mode(rewrite, opening, "rb")
        elif isinstance(mode, ast.Constant) and "b" not in str(mode.value):
            if not rewrite.editor.is_replaced(mode):
                set_text(rewrite, mode, str(mode.value).replace("t", "").replace("U", "") + "b")
    if rewrite.module.was_python2 and position == 0 and not call.keywords:
        rewrite.rename(call.func, "fluid_compat.load_pickle")
