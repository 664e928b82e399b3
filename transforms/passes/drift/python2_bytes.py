"""Where a Python 2 `str` was binary data, and which "binary" files held text."""

import ast
from collections.abc import Iterator

from ...analysis.dygraph.objects import assigned_values
from ...engine.call_edits import add_keyword, rename_method
from ...engine.rewrite import Rewrite
from ...syntax.binder import literal, passed
from ...syntax.code import literal_code
from ...syntax.source import called_word
from .library_calls import calls_of, set_text

_HASHES = {"adler32", "crc32", "md5", "sha1", "sha224", "sha256", "sha384", "sha512", "update"}
_TAKE_BYTES = {
    *_HASHES,
    *("BytesIO", "b64encode", "bytearray", "compress", "frombuffer", "fromstring", "hexlify", "len", "pack"),
    *("send", "sendall", "sendto", "urlsafe_b64encode"),
}
_GIVE_BYTES = {"SerializeToString", "getvalue", "pack", "read", "tobytes", "tostring"}
_TAKE_TEXT_FILES = {
    *(f"csv.{name}" for name in ("reader", "writer", "DictReader", "DictWriter")),
    "json.dump",
    "builtins.enumerate",
}
_TAKE_BINARY_FILES = {"PIL.Image.open", "numpy.load", "pickle.load"}


def opened_by(rewrite: Rewrite, file: ast.expr) -> list[ast.Call]:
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


def set_mode(rewrite: Rewrite, opening: ast.Call, mode: str) -> None:
    if isinstance(old := passed(opening, ["file", "mode"], "mode"), ast.Constant):
        set_text(rewrite, old, mode)
    else:
        text = literal_code(mode, rewrite.source.quote_at(opening)).text
        add_keyword(rewrite, opening, "mode", text)


def _is_text(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(left=left, right=right):
            return _is_text(left) or _is_text(right)
        case ast.Call(func=ast.Attribute(attr="format" | "join", value=text)):
            return _is_text(text)
        case ast.ListComp(elt=item) | ast.GeneratorExp(elt=item):
            return _is_text(item)
        case ast.Constant(value=str(text)):
            return text != "" and "\0" not in text
    return called_word(node) in ("encode", "str")


class Bytes:
    """Made before the `encode` calls of a module are looked at, since it decides what its files take."""

    def __init__(self, rewrite: Rewrite) -> None:
        self._rewrite, self._parents = rewrite, rewrite.source.parents
        # Expressions that must give bytes, and may not
        self._needed: dict[ast.expr, None] = {}
        for name, default, text in (("builtins.open", "r", ""), ("gzip.open", "rb", "t")):
            for opening in calls_of(rewrite, name):
                given = passed(opening, ["file", "mode"], "mode")
                mode = literal(given) if given else default
                if isinstance(mode, str) and ("b" in mode or (text and text not in mode)):
                    self._file(opening, mode.replace("b", "") + text)
        for buffer in calls_of(rewrite, "io.StringIO"):
            if any(self._reader(use) in _TAKE_BINARY_FILES for use in self._uses(buffer)):
                if isinstance(buffer.func, ast.Attribute):
                    rename_method(rewrite, buffer.func, "BytesIO")

    def keeps(self, encoding: ast.Call) -> bool:
        """Whether an `encode` stays. If not, those of its uses that take bytes get them from `convert`."""
        takers = list(self._takers(encoding))
        if takers == self._uses(encoding) and takers:
            for node in takers:
                self._needed.pop(node, None)
            return True
        self._needed.update(dict.fromkeys(takers))
        return False

    def convert(self) -> None:
        for node in self._needed:
            self._rewrite.wrap(node, "fluid_compat.to_bytes(x)")

    def _uses(self, value: ast.expr) -> list[ast.expr]:
        """The uses of the variable that it is given to, or else the expression itself."""
        holder = self._parents[value]
        names = getattr(holder, "targets", None) or [getattr(holder, "optional_vars", None)]
        uses = self._rewrite.module.scopes.uses
        return [use for name in names if name for use in uses.get(name, ())] or [value]

    def _takers(self, value: ast.expr) -> Iterator[ast.expr]:
        for use in self._uses(value):
            while isinstance(parent := self._parents[use], ast.BinOp):
                use = parent
            if use in self._needed or (
                called_word(parent) in _TAKE_BYTES and use in getattr(parent, "args", ())
            ):
                yield use

    def _reader(self, file: ast.expr) -> str | None:
        call = self._parents[file]
        names = self._rewrite.project.names
        return names.external(self._rewrite.module, call.func) if isinstance(call, ast.Call) else None

    def _written(self, file: ast.expr, *methods: str) -> ast.expr | None:
        call = self._parents.get(self._parents[file])
        is_write = getattr(self._parents[file], "attr", None) in methods
        return call.args[0] if is_write and isinstance(call, ast.Call) and call.args else None

    def _file(self, opening: ast.Call, text_mode: str) -> None:
        """One that is only read by lines or written text to becomes a text file."""
        uses = self._uses(opening)
        uses = [use for use in uses if getattr(self._parents[use], "attr", None) not in ("close", "flush")]
        if uses and all(map(self._is_used_for_text, uses)):
            return set_mode(self._rewrite, opening, text_mode)
        for data in filter(None, (self._written(use, "write") for use in uses)):
            if called_word(data) not in _GIVE_BYTES and not isinstance(literal(data), bytes):
                self._needed[data] = None

    def _is_used_for_text(self, file: ast.expr) -> bool:
        match parent := self._parents[file]:
            case ast.For() | ast.comprehension() | ast.Attribute(attr="readline" | "readlines"):
                return True
            case ast.keyword(arg="file"):
                return called_word(self._parents[parent]) == "print"
        if data := self._written(file, "write", "writelines"):
            return _is_text(data) and not any(called_word(part) in _GIVE_BYTES for part in ast.walk(data))
        return self._reader(file) in _TAKE_TEXT_FILES
