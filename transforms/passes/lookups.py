"""Modules that are searched at run time, as in `getattr(fluid.layers, act)`, or tested, as in `if fluid:`."""

import ast
import hashlib
import re

from ..activations import ACTIVATIONS
from ..analysis.names import Definition, Reference, is_none_binding
from ..analysis.values import Constant
from ..helpers import MODULE
from ..rewrite import Rewrite
from ..signatures import FLUID, NEW, OLD
from ..syntax.code import Code

_LAYERS = f"{FLUID}.layers"
_ANYTHING = r"\w*"
_DOTTED_NAME = re.compile(r"paddle\.fluid(\.\w+)*\.?")
_NAME_IN_QUOTES = re.compile(rf"{_DOTTED_NAME.pattern}['\"]")
_IMPORTS_BY_NAME = r"import_module\(|__import__\(|locate\(|resolve_name\(|sys\.modules\[|patch\("
_TAKE_ANY_TEXT = {"getLogger", "print", "startswith", "endswith", "replace", "eval", "exec", "__import__"}
_HOLE = re.compile(r"%s|\{\w*\}")


def run(rewrite: Rewrite) -> None:
    for reference in rewrite.project.names.references(rewrite.module):
        if reference.node not in rewrite.claimed:
            _lookup(rewrite, reference)
            _presence_test(rewrite, reference)
    _evaluated_text(rewrite)
    if _NAME_IN_QUOTES.search(rewrite.source.text):
        for string in rewrite.source.nodes(ast.Constant):
            if isinstance(string.value, str) and _DOTTED_NAME.fullmatch(string.value):
                _dotted_text(rewrite, string, OLD.canonical(string.value))


def _lookup(rewrite: Rewrite, reference: Reference) -> None:
    node, parent = reference.node, rewrite.source.parents[reference.node]
    owner = reference.api.removesuffix(".__dict__")
    if not OLD.is_module(owner):
        return
    if isinstance(parent, ast.Subscript) and isinstance(node, ast.Attribute) and owner != reference.api:
        node, key, builtin = node.value, parent.slice, None
    elif isinstance(parent, ast.Call) and len(parent.args) > 1 and parent.args[0] is node:
        key, builtin = parent.args[1], rewrite.project.names.external(rewrite.module, parent.func)
        if builtin not in ("builtins.getattr", "builtins.hasattr"):
            return
    else:
        return
    if builtin == "builtins.hasattr" and isinstance(key, ast.Constant):
        # What 1.8.5 answered decides the branch that was really taken.
        rewrite.editor.replace(parent, lambda: Code(str(OLD.member(owner, str(key.value)) in OLD)))
        rewrite.claim(reference.node)
        return

    pattern = _pattern(rewrite, key)
    is_open = pattern == _ANYTHING
    names = [name for name in OLD.public_members(owner) if re.fullmatch(pattern, name)]
    label = owner.rpartition(".")[2] + "s" * (not owner.endswith("s"))
    if owner == _LAYERS and (is_open or set(names) <= set(ACTIVATIONS)):
        if is_open and not _is_called_like_an_activation(rewrite, parent):
            return
        names, label = list(ACTIVATIONS), "activations"
    elif is_open and owner == FLUID:
        return
    elif not is_open:
        label += "_" + hashlib.sha256(" ".join(names).encode()).hexdigest()[:4]
    rules = {name: rewrite.project.rules.get(OLD.member(owner, name)) for name in names}
    eager = rewrite.project.modes.may_be_eager(rewrite.module, node)
    if eager and any(rule and rule.eager_todo for rule in rules.values()):
        return
    members = {
        name: value for name, rule in rules.items() if rule and (value := rewrite.adapters.value_of(rule))
    }
    if not members or (len(members) < len(names) and _ANYTHING not in pattern):
        return
    rewrite.rename(node, rewrite.adapters.namespace(label, members))
    rewrite.claim(reference.node)
    if _ANYTHING in pattern:
        rewrite.note(
            node,
            f"a name is looked up in {owner} at run time: `{label}` in the helper module lists those "
            "that work, and any other is not found.",
            owner,
        )


def _pattern(rewrite: Rewrite, key: ast.expr) -> str:
    """A regular expression for the strings that the key can be."""
    value = rewrite.project.value(rewrite.module, key)
    if value and all(isinstance(atom, Constant) for atom in value):
        return "(?:{})".format(
            "|".join(re.escape(str(atom.value)) for atom in value if isinstance(atom, Constant))
        )
    match key:
        case ast.BinOp(op=ast.Add()):
            return _pattern(rewrite, key.left) + _pattern(rewrite, key.right)
        case ast.JoinedStr():
            return "".join(_pattern(rewrite, part) for part in key.values)
        case (
            ast.BinOp(op=ast.Mod(), left=ast.Constant(value=str(text)))
            | ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format"))
        ):
            return _ANYTHING.join(map(re.escape, _HOLE.split(text)))
    return _ANYTHING


def _is_called_like_an_activation(rewrite: Rewrite, lookup: ast.AST) -> bool:
    parents = rewrite.source.parents
    holders: list[ast.AST] = [lookup]
    if isinstance(assignment := parents[lookup], ast.Assign):
        holders += rewrite.module.scopes.uses.get(assignment.targets[0], [])
    calls = [
        call for holder in holders if isinstance(call := parents[holder], ast.Call) and call.func is holder
    ]
    return all(
        len(call.args) + sum(keyword.arg != "name" for keyword in call.keywords) == 1 for call in calls
    )


def _presence_test(rewrite: Rewrite, reference: Reference) -> None:
    """After `except ImportError: fluid = None`, the name lives on to say whether Paddle is there."""
    symbols = rewrite.project.names.candidates(rewrite.module, reference.node)
    is_tested = isinstance(
        rewrite.source.parents[reference.node],
        ast.Compare | ast.If | ast.UnaryOp | ast.BoolOp | ast.IfExp | ast.Assert,
    )
    if is_tested and OLD.is_module(reference.api) and any(map(is_none_binding, symbols)):
        if all(symbol.module is rewrite.module for symbol in symbols if isinstance(symbol, Definition)):
            rewrite.claim(reference.node)
            rewrite.kept_names.update(rewrite.module.scopes.reaching.get(reference.node, ()))  # type: ignore[call-overload]


def _evaluated_text(rewrite: Rewrite) -> None:
    if "fluid" not in rewrite.source.text:
        return
    by_name = rewrite.module.calls_by_name
    for call in (call for name in ("eval", "exec", "__import__") for call in by_name.get(name, ())):
        if call.args and isinstance(call.func, ast.Name):
            texts = (part.value for part in ast.walk(call.args[0]) if isinstance(part, ast.Constant))
            imports_paddle = any("paddle" in ast.unparse(s) for s in rewrite.module.import_statements)
            pattern = r"\bfluid\.|\bpaddle\.fluid\b" if imports_paddle else r"\bpaddle\.fluid\b"
            if any(isinstance(text, str) and re.search(pattern, text) for text in texts):
                rewrite.todo(
                    call, "fluid is named inside a string that is evaluated. Use getattr, and migrate again."
                )


def _dotted_text(rewrite: Rewrite, string: ast.Constant, api: str) -> None:
    """A string such as "paddle.fluid.layers.fc", in a project that imports what strings name."""
    project, module, parent = rewrite.project, rewrite.module, rewrite.source.parents[string]
    if not project.is_spelled_near(module, _IMPORTS_BY_NAME) or not rewrite.wants(
        api, rewrite.source.start(string)
    ):
        return
    if isinstance(parent, ast.Call):
        callee = getattr(parent.func, "attr", None) or getattr(parent.func, "id", None)
        if callee in _TAKE_ANY_TEXT or project.names.candidates(module, parent):
            return
    elif isinstance(parent, ast.Expr | ast.Compare | ast.JoinedStr):
        return
    rule = project.rules.get(api)
    is_kept = not isinstance(parent, ast.Call | ast.BinOp)
    value = rewrite.adapters.value_of(rule) if rule and is_kept and not rule.eager_todo else None
    home, _, member = (value or "").rpartition(".")
    quote = rewrite.quote_at(string)

    def in_helper_module() -> Code:
        helpers = rewrite.spell(string, f"{home}.{member}").rpartition(".")[0]
        return Code.parse(f"{helpers}.__name__ + {quote}.{member}{quote}")

    if home == MODULE:
        rewrite.editor.replace(string, in_helper_module)
    elif NEW.is_module(home):
        rewrite.editor.replace(string, lambda: Code(f"{quote}{value}{quote}"))
    else:
        rewrite.todo(string, "fluid is named in a string, which 2.x cannot import. Use the object itself.")
