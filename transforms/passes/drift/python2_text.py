"""A Python 2 `str` was text and bytes at once. Here it becomes text, unless it is used as binary data."""

import ast
import codecs
import re
from contextlib import suppress
from functools import partial

from ...analysis.dygraph.objects import MethodCall, assigned_values, method_calls
from ...analysis.python2 import is_guarded
from ...analysis.values import elements, is_number
from ...analysis.vocabulary import names_in
from ...engine.call_edits import method_to_helper
from ...engine.rewrite import Rewrite
from ...syntax.binder import literal, passed
from ...syntax.code import Code
from ...syntax.source import called_word, last_word, walk
from .file_data import was_bytes
from .library_calls import is_set
from .library_names import calls_of
from .python2_bytes import Bytes, open_binary_files
from .python2_counting import keep_counting_bytes

# Python 3 has these only in `codecs`, or not at all.
_TRANSFORMS = {"base64", "bz2", "hex", "rot13", "rot_13", "string_escape", "unicode_escape", "zlib"}
_OPEN_WITH = "in Python 3 a file gives text. Open it with encoding='{}', and remove this call."
_SET_ORDER = (
    "a set of strings has another order in each run of Python 3. Sort it, "
    "or, if a trained model relies on the old numbers, save them from Python 2 and load them."
)
_DICT_ORDER = (
    "Python 2 listed a dict's keys in the order of their hashes, and Python 3 in insertion order. "
    "If a trained model relies on the old numbers, save them from Python 2 and load them."
)
_HELPERS = {"builtins.hash": "classic_hash", "pickle.load": "load_pickle", "pickle.loads": "load_pickle"}
_HIGH_BYTES = re.compile(r"(?<!\\)((?:\\\\)*)((?:\\x[89a-fA-F][0-9a-fA-F])+)")
_CHARACTER_ESCAPE = re.compile(r"(?<!\\)(\\\\)*\\u[0-9a-fA-F]{4}")
_NO_ESCAPE = (
    r"without a u before the string, Python 2 took \uXXXX for six characters, and Python 3 takes it for one. "
    "Write the u if one was meant, or else double the backslash."
)
_NAMES_A_CODEC = re.compile(r"(?i)(en)?cod(ing|ec)$|charset$")


def run(rewrite: Rewrite) -> None:
    _default_encoding(rewrite)
    open_binary_files(rewrite)
    for call in calls_of(rewrite, "builtins.unicode"):
        if call.args[1:]:
            rewrite.claimed.add(call.func)
            rewrite.rename(call.func, "fluid_compat.decoded")
            if (codec := _codec(call.args[1])) not in (None, "utf-8", "ascii"):
                rewrite.todo(call, _OPEN_WITH.format(codec))
    for call in calls_of(rewrite, "builtins.file"):
        rewrite.rename(call.func, "open")
    if rewrite.module.was_python2:
        for name, helper in _HELPERS.items():
            for call in (call for call in calls_of(rewrite, name) if not call.keywords):
                rewrite.rename(call.func, f"fluid_compat.{helper}")
        _escaped_bytes(rewrite)
        _escaped_characters(rewrite)
        _recoded_streams(rewrite)
        binary = Bytes(rewrite)
        for method in method_calls([rewrite.module], "decode", "encode"):
            _recoding(rewrite, method, binary)
        binary.convert()
        keep_counting_bytes(rewrite)
        _numbered_sets(rewrite)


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
    elif not codec and _NAMES_A_CODEC.search(last_word(name)):
        if not rewrite.project.call_graph.targets(module, method.method):
            rewrite.todo(call, _OPEN_WITH.replace("'{}'", ast.unparse(name or call)))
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


def _recoded_streams(rewrite: Rewrite) -> None:
    """`codecs.getwriter("utf8")(sys.stdout)` wraps a stream of bytes."""
    for codec in calls_of(rewrite, "codecs.getreader", "codecs.getwriter"):
        for stream in getattr(rewrite.source.parents[codec], "args", ())[:1]:
            if last_word(stream) in ("stdin", "stdout", "stderr"):
                rewrite.wrap(stream, "x.buffer")


def _escaped_bytes(rewrite: Rewrite) -> None:
    r"""`"\xe4\xb8\xad"` was one character in UTF-8, and would now be three."""

    def as_characters(run: re.Match[str]) -> str:
        text = bytes.fromhex(run[2].replace("\\x", "")).decode()
        return run[1] + "".join(f"\\u{ord(c):04x}" if ord(c) < 0x10000 else f"\\U{ord(c):08x}" for c in text)

    source = rewrite.source
    for string in rewrite.module.strings if "\\x" in source.text else ():
        if was_bytes(rewrite.module, string) and not rewrite.editor.is_replaced(string):
            try:
                text, count = _HIGH_BYTES.subn(as_characters, source.segment(string))
            except UnicodeDecodeError:
                rewrite.todo(
                    string, "these bytes are not UTF-8. If they are binary data, write b before the string."
                )
            else:
                if count:
                    rewrite.editor.replace(string, partial(Code, text))


def _escaped_characters(rewrite: Rewrite) -> None:
    source, module = rewrite.source, rewrite.module
    for string in module.strings if "\\u" in source.text else ():
        if was_bytes(module, string) and _CHARACTER_ESCAPE.search(source.segment(string)):
            rewrite.todo(string, _NO_ESCAPE)


def _numbered_sets(rewrite: Rewrite) -> None:
    """The order came from the hash, which Python 3 draws anew for text in each run."""
    for call in calls_of(rewrite, "builtins.enumerate", "builtins.zip"):
        for items in call.args[:1]:
            values = assigned_values(rewrite.module, items)
            inner = (
                v.args[0] if isinstance(v, ast.Call) and called_word(v) == "list" and v.args else v
                for v in values
            )
            if any(
                value and is_set(rewrite.module, value) and not _holds_numbers(rewrite, value)
                for value in inner
            ):
                rewrite.todo(call, _SET_ORDER)
            elif _makes_table(rewrite, call) and _lists_a_dict(rewrite, items):
                rewrite.todo(call, _DICT_ORDER)


def _makes_table(rewrite: Rewrite, call: ast.Call) -> bool:
    """Whether the keys get their numbers to keep, which a mere count of progress does not show."""
    parents = rewrite.source.parents
    match called_word(call), parents[call]:
        case "zip", _:
            return any(
                called_word(part) in ("range", "xrange") for other in call.args[1:] for part in walk(other)
            )
        case _, ast.comprehension() as clause:
            return (
                isinstance(parents[clause], ast.DictComp) or called_word(parents[parents[clause]]) == "dict"
            )
        case _, ast.For(target=ast.Tuple(elts=[ast.Name(id=number), _]), body=body):
            stores = (
                s for s in body if isinstance(s, ast.Assign) and isinstance(s.targets[0], ast.Subscript)
            )
            return any(number in names_in(store.value) for store in stores)
    return False


def _lists_a_dict(rewrite: Rewrite, items: ast.expr) -> bool:
    while isinstance(items, ast.Call) and called_word(items) == "list" and items.args:
        items = items.args[0]
    if (
        isinstance(items, ast.Call)
        and isinstance(items.func, ast.Attribute)
        and items.func.attr in ("keys", "items")
    ):
        items = items.func.value
    values = assigned_values(rewrite.module, items)
    return any(
        isinstance(value, ast.Dict | ast.DictComp) or called_word(value) in ("dict", "defaultdict", "Counter")
        for value in values
    )


def _holds_numbers(rewrite: Rewrite, made: ast.expr) -> bool:
    items = made.args[0] if isinstance(made, ast.Call) and made.args else made
    if isinstance(items, ast.Set):
        return all(is_number(rewrite.project.value(rewrite.module, item)) for item in items.elts)
    return called_word(items) == "range" or is_number(elements(rewrite.project.value(rewrite.module, items)))
