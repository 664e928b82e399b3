"""Names of 1.x inside strings that the project evaluates or imports."""

import ast
import re
from collections.abc import Iterator

from ..analysis.modules import HELPER_MODULE
from ..analysis.names import External
from ..engine.rewrite import Rewrite
from ..signatures import FLUID, NEW, OLD
from ..syntax.code import Code
from ..syntax.source import called_word

_DOTTED_NAME = re.compile(r"paddle\.fluid(\.\w+)*\.?")
_IMPORT_BY_NAME = {"import_module", "__import__", "locate", "resolve_name", "patch"}
_EVALUATORS = ("eval", "exec", "__import__")
# What a magic becomes where a notebook is saved as a script
_RUN_MAGICS = ("run_cell_magic", "run_line_magic")
_TAKE_ANY_TEXT = {"getLogger", "print", "startswith", "endswith", "replace"}


def run(rewrite: Rewrite) -> None:
    project, source = rewrite.project, rewrite.source
    if "fluid" not in source.text:
        return
    _evaluated_text(rewrite)
    for string in rewrite.module.strings:
        if _DOTTED_NAME.fullmatch(name := str(string.value)):
            api, words = OLD.canonical(name), project.words_near(rewrite.module)
            imports_by_name = bool(words.called & _IMPORT_BY_NAME) or {"sys", "modules"} <= words.names
            if (
                imports_by_name
                and rewrite.wants(api, source.start(string))
                and _may_be_imported(rewrite, string)
            ):
                _dotted_name(rewrite, string, api)


def _evaluated_text(rewrite: Rewrite) -> None:
    by_name = rewrite.module.calls_by_name
    code = [
        (c, c.args[0]) for n in _EVALUATORS for c in by_name.get(n, ()) if c.args and type(c.func) is ast.Name
    ]
    code += [(call, call) for name in _RUN_MAGICS for call in by_name.get(name, ())]
    for call, evaluated in code:
        if rewrite.selection.wants(FLUID):
            texts = (part.value for part in ast.walk(evaluated) if isinstance(part, ast.Constant))
            imports_paddle = any("paddle" in name for name in rewrite.module.imported_packages)
            owners = ["fluid", *_names_of_fluid_modules(rewrite)] if imports_paddle else []
            pattern = "|".join([r"\bpaddle\.fluid\b", *(rf"(?<![\w.]){owner}\." for owner in owners)])
            if any(isinstance(text, str) and re.search(pattern, text) for text in texts):
                rewrite.todo(
                    call, "fluid is named inside a string that is evaluated. Use getattr, and migrate again."
                )


def _names_of_fluid_modules(rewrite: Rewrite) -> Iterator[str]:
    """Such as the `L` of `import paddle.fluid.layers as L`."""
    for name, bindings in rewrite.module.scopes.module.bindings.items():
        symbols = (
            s for binding in bindings for s in rewrite.project.names.of_binding(rewrite.module, binding)
        )
        if any(isinstance(s, External) and s.is_legacy and s.is_namespace for s in symbols):
            yield name


def _may_be_imported(rewrite: Rewrite, node: ast.expr) -> bool:
    """False for a label or a key, and for what has been dealt with as code."""
    match parent := rewrite.source.parents[node]:
        case ast.List() | ast.Tuple() | ast.Set():
            return _may_be_imported(rewrite, parent)
        case ast.Dict():
            return node not in parent.keys
        case ast.Call():
            is_resolved = rewrite.project.names.candidates(rewrite.module, parent)
            return not is_resolved and called_word(parent) not in (*_TAKE_ANY_TEXT, *_EVALUATORS)
        case ast.Subscript():
            return ast.unparse(parent.value) == "sys.modules"
    return not isinstance(parent, ast.Expr | ast.Compare | ast.JoinedStr | ast.MatchValue)


def _dotted_name(rewrite: Rewrite, string: ast.Constant, api: str) -> None:
    rule, quote = rewrite.rules.get(api), rewrite.source.quote_at(string)
    is_stored = not isinstance(rewrite.source.parents[string], ast.Call | ast.BinOp | ast.Subscript)
    value = rewrite.adapters.value_of(rule) if rule and is_stored and not rule.eager_todo else None
    home, _, member = (value or "").rpartition(".")

    def in_helper_module() -> Code:
        helpers = rewrite.spell(string, f"{home}.{member}").rpartition(".")[0]
        return Code.parse(f"{helpers}.__name__ + {quote}.{member}{quote}")

    if home == HELPER_MODULE:
        rewrite.editor.replace(string, in_helper_module)
    elif NEW.is_module(home):
        rewrite.editor.replace(string, lambda: Code(f"{quote}{value}{quote}"))
    else:
        rewrite.todo(string, "fluid is named in a string, which 2.x cannot import. Use the object itself.")
