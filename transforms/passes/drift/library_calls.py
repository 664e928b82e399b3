"""Calls that still exist, but no longer take the arguments that they took."""

import ast
from collections.abc import Callable, Iterator
from functools import partial

from ...analysis.dygraph.objects import as_method_call, assigned_values
from ...analysis.python2 import is_guarded
from ...engine.call_edits import add_keyword, drop_argument, method_to_helper, rename_method
from ...engine.rewrite import Rewrite
from ...syntax.binder import keyword_value, literal, passed
from ...syntax.code import Code, literal_code
from .ragged_arrays import keep_ragged_arrays
from .removed_names import add_import

Fix = Callable[[Rewrite, ast.Call], None]


def run(rewrite: Rewrite) -> None:
    for name, fix in _FIXES.items():
        for call in calls_of(rewrite, name):
            if not rewrite.editor.is_replaced(call):
                fix(rewrite, call)
    for call in rewrite.module.calls_by_name.get("sort", ()):
        _comparison_function(rewrite, call)
    _text_sizes(rewrite)


def calls_of(rewrite: Rewrite, dotted: str) -> Iterator[ast.Call]:
    """The calls of something outside the project that their author has not guarded."""
    module, word = rewrite.module, dotted.rpartition(".")[2]
    words = {word, *(alias.asname for alias in module.source.nodes(ast.alias) if alias.name == word)}
    for call in (call for name in words if name for call in module.calls_by_name.get(name, ())):
        if rewrite.project.names.external(module, call.func) == dotted and not is_guarded(module, call):
            yield call


def _yaml_loader(rewrite: Rewrite, call: ast.Call) -> None:
    """PyYAML 5 took this loader where none was named."""
    if passed(call, ["stream", "Loader"], "Loader") is None:
        if not isinstance(call.func, ast.Attribute):
            add_import(rewrite, "yaml", call)
        package = ast.unparse(call.func.value) if isinstance(call.func, ast.Attribute) else "yaml"
        add_keyword(rewrite, call, "Loader", f"{package}.FullLoader")


def _json_encoding(rewrite: Rewrite, call: ast.Call) -> None:
    if encoding := keyword_value(call, "encoding"):
        drop_argument(rewrite, call, encoding)


def _universal_newlines(rewrite: Rewrite, call: ast.Call) -> None:
    mode = passed(call, ["file", "mode"], "mode")
    if isinstance(mode, ast.Constant) and "U" in str(mode.value) and not rewrite.editor.is_replaced(mode):
        set_text(rewrite, mode, "r" + str(mode.value).replace("U", "").replace("r", ""))


def set_text(rewrite: Rewrite, string: ast.Constant, text: str) -> None:
    rewrite.editor.replace(string, partial(literal_code, text, rewrite.source.segment(string)[-1]))


def _binary_fromstring(rewrite: Rewrite, call: ast.Call) -> None:
    """It copied the bytes, so its result could be written to."""
    if passed(call, ["string", "dtype", "count", "sep"], "sep") is None and isinstance(
        call.func, ast.Attribute
    ):
        rename_method(rewrite, call.func, "frombuffer")
        rewrite.wrap(call, "x.copy()")


def _asscalar(rewrite: Rewrite, call: ast.Call) -> None:
    if len(call.args) == 1:
        array = partial(rewrite.editor.code, call.args[0])
        rewrite.editor.replace(call, lambda: rewrite.write(call, "x.item()", x=array().standing_alone()))


def _sample_of_a_set(rewrite: Rewrite, call: ast.Call) -> None:
    """Until Python 3.11 it made a sequence of a set or of a dict's keys by itself."""

    def is_set(node: ast.expr | None) -> bool:
        match node:
            case ast.Call(func=ast.Name(id="set" | "frozenset") | ast.Attribute(attr="keys" | "items")):
                return True
            case ast.BinOp(left=left):
                return is_set(left)
        return isinstance(node, ast.Set | ast.SetComp)

    if population := passed(call, ["population"], "population"):
        values = assigned_values(rewrite.module, population) if isinstance(population, ast.Name) else []
        if any(map(is_set, [population, *values])):
            rewrite.wrap(population, "list(x)")


def _comparison_function(rewrite: Rewrite, call: ast.Call) -> None:
    given = passed(call, ["iterable", "cmp"] if isinstance(call.func, ast.Name) else ["cmp"], "cmp")
    if given is None or literal(given) is None:
        return
    if is_named := isinstance(holder := rewrite.source.parents[given], ast.keyword):
        start = rewrite.source.start(holder)
        if keyword_value(call, "key"):
            return rewrite.todo(
                call, "Python 3 sorts by `key` alone. Join both in functools.cmp_to_key(...)."
            )
        rewrite.editor.replace_text(start, start + len("cmp"), "key")
    elif given is not call.args[-1] or not _is_function(rewrite, given):
        return  # Arrays and tensors have a `sort` that takes an axis.
    head = "functools.cmp_to_key" if is_named else "key=functools.cmp_to_key"
    rewrite.editor.wrap(given, lambda code: Code(f"{head}({code.as_argument})"))
    add_import(rewrite, "functools", call)


def _is_function(rewrite: Rewrite, node: ast.expr) -> bool:
    return isinstance(node, ast.Lambda) or bool(rewrite.project.call_graph.targets(rewrite.module, node))


def _text_sizes(rewrite: Rewrite) -> None:
    """Pillow 10 dropped these methods of drawings and fonts."""
    module = rewrite.module
    for name, helper in (("textsize", "text_size"), ("getsize", "size_in_font")):
        for call in module.calls_by_name.get(name, ()):
            method = as_method_call(module, call, name)
            if (
                method
                and not rewrite.project.names.candidates(module, call.func)
                and not is_guarded(module, call)
            ):
                if any("PIL" in other.imported_packages for other in rewrite.project.modules.near(module)):
                    method_to_helper(rewrite, method, helper)


_FIXES: dict[str, Fix] = {
    "builtins.open": _universal_newlines,
    "builtins.sorted": _comparison_function,
    **dict.fromkeys(["json.dump", "json.dumps", "json.load", "json.loads"], _json_encoding),
    **dict.fromkeys(["numpy.array", "numpy.asarray"], keep_ragged_arrays),
    "numpy.asscalar": _asscalar,
    "numpy.fromstring": _binary_fromstring,
    "random.sample": _sample_of_a_set,
    **dict.fromkeys(["yaml.load", "yaml.load_all"], _yaml_loader),
}
