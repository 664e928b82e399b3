"""Builder code stays where it is: its layer calls become sublayers that are built on the first call."""

import ast

from ..analysis.modules import Module
from ..syntax.binder import literal
from ..syntax.code import Code, required_precedence
from ..syntax.source import walk
from .draft import Draft
from .effects import Effects
from .operations import APPLIED_AT_ONCE, DROPOUT, GLOBAL_VAR, HELPER, LAZY, RENAMED, STATIC
from .survey import HeldBack, Survey


def make_lazy(survey: Survey, draft: Draft, root: ast.AST) -> None:
    module = draft.module
    for node, api in survey.references(module, root):
        call = module.source.parents[node]
        if draft.is_replaced(node) or draft.is_replaced(call):
            continue  # A nested function is reached twice.
        if api in LAZY:
            draft.call_instead(node, draft.spell(f"{HELPER}.{LAZY[api]}"))
        elif api == APPLIED_AT_ONCE and isinstance(call, ast.Call):
            draft.rewrite_call(call, draft.spell(f"{HELPER}.lazy_layer"), first=[module.source.segment(node)])
        elif api == DROPOUT:
            follow_mode(survey, draft, node, draft.spell(f"{HELPER}.is_training") + "()")
    make_eager(survey, draft, root)


def follow_mode(survey: Survey, draft: Draft, dropout: ast.expr, mode: str) -> None:
    """A test clone turned off every dropout, whatever its own flag said."""
    call = draft.source.parents[dropout]
    if not isinstance(call, ast.Call) or call.func is not dropout:
        raise HeldBack(draft.module, dropout, "F.dropout is handed on, so it cannot be told the model's mode")
    flag = survey.arguments(draft.module, call).get("training")
    if flag is None:
        draft.rewrite_call(call, last=[("training", mode)])
    elif literal(flag) is True:
        draft.rename(flag, mode)
    elif literal(flag) is not False and "is_training()" not in ast.unparse(flag):
        needed = required_precedence(ast.BoolOp(ast.And(), [flag]), flag)
        draft.wrap(flag, lambda code: Code.parse(f"{mode} and {code.at_least(needed)}"))


def make_eager(survey: Survey, draft: Draft, root: ast.AST) -> None:
    """What has no parameters, and still differs between the modes."""
    module = draft.module
    for node, api in survey.references(module, root):
        call = module.source.parents[node]
        if draft.is_replaced(node) or draft.is_replaced(call):
            continue
        if api in RENAMED:
            draft.call_instead(node, draft.spell(RENAMED[api]))
        elif (
            api == f"{STATIC}.Variable"
            and isinstance(call, ast.Call)
            and survey.called(module, call) == "builtins.isinstance"
        ):
            draft.rewrite_call(call, draft.spell(f"{HELPER}.is_any_tensor"), without=[node])
        elif api == GLOBAL_VAR and isinstance(call, ast.Call):
            _make_constant(draft, call, survey.arguments(module, call))
    for part in walk(root):
        if isinstance(part, ast.BinOp | ast.Compare):
            operands = [part.left, *([part.right] if isinstance(part, ast.BinOp) else part.comparators)]
            if any(isinstance(operand, ast.Tuple) for operand in operands):
                for operand in operands:
                    if _is_shape(module, operand) and not draft.is_replaced(operand):
                        draft.wrap(
                            operand, lambda code: Code(f"tuple({code.text})")
                        )  # It is a list in dygraph.


def _make_constant(draft: Draft, call: ast.Call, given: dict[str, ast.expr]) -> None:
    def render() -> Code:
        shape, value, dtype = (draft.text_of(given[name]) for name in ("shape", "value", "dtype"))
        return Code(f"{draft.spell('paddle.full')}({shape}, {value}, {dtype})")

    draft.replace(call, render)


def _is_shape(module: Module, node: ast.expr) -> bool:
    if isinstance(node, ast.Name):
        made = [
            getattr(module.source.parents[binding], "value", None) for binding in module.scopes.reaching[node]
        ]
        return any(getattr(value, "attr", None) == "shape" for value in made)
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        return _is_shape(module, node.value)
    return isinstance(node, ast.Attribute) and node.attr == "shape"


def run_once(effects: Effects, draft: Draft, root: ast.AST) -> None:
    module, once = draft.module, draft.spell(f"{HELPER}.once")
    for node in effects.to_run_once(module, root):
        if draft.is_replaced(node) or any(
            isinstance(a, ast.Lambda) and _is_once(module, a) for a in module.source.ancestors(node)
        ):
            continue
        statement = module.source.statement(node)
        for target in getattr(statement, "targets", ()) if getattr(statement, "value", None) is node else ():
            for use in module.scopes.uses.get(target, ()):
                if isinstance(module.source.parents[use], ast.AugAssign) and isinstance(use.ctx, ast.Store):
                    raise HeldBack(
                        module, use, f"`{use.id}` is drawn once, and would be changed on every step"
                    )
        draft.wrap(node, lambda code: Code(f"{once}(lambda: {code.as_argument})"))


def _is_once(module: Module, function: ast.Lambda) -> bool:
    call = module.source.parents[function]
    return isinstance(call, ast.Call) and ast.unparse(call.func).endswith(".once")
