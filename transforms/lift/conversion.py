"""Puts the runner's names in the place of the static ones, throughout a module."""

import ast
from functools import partial

from ..analysis.modules import Module
from ..analysis.values import UNKNOWN, Made, elements, is_tensor, tensors
from ..syntax.code import Code
from ..syntax.source import walk
from .builders import make_lazy
from .counterparts import COUNTERPARTS, HELPER
from .draft import Draft
from .operations import Kind, kind_of
from .survey import FETCHED, IS_STATIC, Survey, method_call

_BOOKKEEPING = ("_lr_schedule_guard", "_optimized_guard", "_backward_role_guard")


class Conversion:
    """With `is_shared`, static scripts use the module too, and each name is chosen when the code runs."""

    def __init__(self, survey: Survey, draft: Draft, is_shared: bool) -> None:
        self._survey, self._draft, self._module, self._is_shared = survey, draft, draft.module, is_shared

    def convert(self, root: ast.AST) -> None:
        survey, module = self._survey, self._module
        for node, api in survey.references(module, root):
            if not _is_chosen_already(survey, module, node):
                self._convert_name(node, api)
        make_lazy(survey, self._draft, root)
        for block in walk(root):
            if isinstance(block, ast.With):
                self._convert_block(block)

    def _convert_name(self, node: ast.expr, api: str) -> None:
        draft, call = self._draft, self._module.source.parents[node]
        arguments = [*call.args, *call.keywords] if isinstance(call, ast.Call) and call.func is node else []
        keywords = {argument.arg for argument in arguments if isinstance(argument, ast.keyword)}
        new = COUNTERPARTS.get(api)
        if api == "paddle.assign" and len(arguments) != 1:
            draft.call_instead(node, draft.spell(f"{HELPER}.assign_to"))
        elif api == "numpy.array" and isinstance(call, ast.Call) and len(arguments) == len(call.args) == 1:
            value = self._survey.value(self._module, call.args[0])
            if FETCHED in value | elements(value):  # It has to go on formatting as a number.
                draft.call_instead(node, draft.spell(f"{HELPER}.as_fetched"))
        elif api == "paddle.io.DataLoader" and "feed_list" in keywords:
            self._swap(node, draft.spell(f"{HELPER}.NamedBatches"))
        elif kind_of(api) is Kind.OPTIMIZER and not _is_type_test(self._survey, self._module, node):
            self._swap(node, f"{draft.spell(f'{HELPER}.deferred')}({draft.source.segment(node)})")
        elif new == f"{HELPER}.unchanged" and not self._is_shared and arguments:
            assert isinstance(call, ast.Call)
            draft.replace(call, lambda: draft.code(call.args[0]).standing_alone())
        elif new:
            self._swap(node, draft.spell(new))

    def _swap(self, node: ast.expr, eager: str) -> None:
        draft = self._draft
        if self._is_shared:
            draft.wrap(node, partial(self._either, eager))
        else:
            draft.call_instead(node, eager)

    def _either(self, eager: str, static: Code) -> Code:
        return Code.parse(f"{static.text} if {self._draft.spell(IS_STATIC)}() else {eager}")

    def _convert_block(self, block: ast.With) -> None:
        draft, source = self._draft, self._module.source
        for item in block.items:
            if method_call(item.context_expr, *_BOOKKEEPING):
                self._swap(item.context_expr, f"{draft.spell('paddle.no_grad')}()")
        header = block.items[0].context_expr
        if (found := method_call(header, "case", "default", "step")) and len(block.items) == 1:
            if self._is_graph_block(found[1]):
                start = source.start(block)
                is_branch = not method_call(header, "step") and not self._is_shared
                draft.replace_text(start, start + len("with"), "if" if is_branch else "for _ in")
                if self._is_shared:
                    draft.wrap(
                        header, lambda code: Code(f"{draft.spell(f'{HELPER}.passes_through')}({code.text})")
                    )

    def _is_graph_block(self, owner: ast.expr) -> bool:
        """Whether it is a Switch or a StaticRNN."""
        made = (
            a.api if isinstance(a, Made) else getattr(getattr(a, "node", None), "name", "")
            for a in self._survey.value(self._module, owner)
        )
        bindings = self._module.scopes.reaching.get(owner, ()) if isinstance(owner, ast.Name) else ()
        items = (self._module.source.parents[binding] for binding in bindings)
        entered = (
            self._survey.called(self._module, i.context_expr) for i in items if isinstance(i, ast.withitem)
        )
        return any(name.endswith(("Switch", "StaticRNN")) for name in (*made, *entered))

    def convert_repeated(self, root: ast.AST) -> None:
        """In code that runs on every batch: a real tensor has a truth value, and a new name each time."""
        survey, module, draft = self._survey, self._module, self._draft
        for node in walk(root):
            if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript) or draft.is_replaced(node):
                continue
            if _is_tested(module, node):
                value = survey.value(module, node)
                if is_tensor(value):
                    draft.wrap(node, lambda code: Code.parse(f"{code.text} is not None"))
                elif tensors(value) or (value & UNKNOWN and _is_operand_nearby(survey, module, node)):
                    draft.wrap(node, lambda code: Code(f"{draft.spell(f'{HELPER}.is_given')}({code.text})"))
            elif isinstance(node, ast.Attribute) and node.attr == "name" and isinstance(node.ctx, ast.Load):
                if tensors(survey.value(module, node.value)):
                    helper = draft.spell(f"{HELPER}.name_to_fetch")
                    draft.replace(
                        node, partial(lambda h, x: Code(f"{h}({draft.code(x).text})"), helper, node.value)
                    )


def _is_chosen_already(survey: Survey, module: Module, node: ast.expr) -> bool:
    choices = (a for a in module.source.ancestors(node) if isinstance(a, ast.IfExp))
    is_deferred = survey.called(module, module.source.parents[node]) == f"{HELPER}.deferred"
    return is_deferred or any(survey.called(module, choice.test) == IS_STATIC for choice in choices)


def _is_type_test(survey: Survey, module: Module, node: ast.expr) -> bool:
    user = module.source.parents[node]
    user = module.source.parents[user] if isinstance(user, ast.Tuple) else user
    return isinstance(user, ast.ClassDef) or survey.called(module, user) == "builtins.isinstance"


def _is_tested(module: Module, node: ast.expr) -> bool:
    """Whether only its truth is asked for."""
    user = module.source.parents[node]
    if isinstance(user, ast.BoolOp):
        return _is_tested(module, user)
    return getattr(user, "test", None) is node or (
        isinstance(user, ast.UnaryOp) and isinstance(user.op, ast.Not)
    )


def _is_operand_nearby(survey: Survey, module: Module, node: ast.expr) -> bool:
    """Whether the statement that tests a variable also adds it to a tensor, or hands it to an operation."""
    statement = module.source.statement(node)
    for use in walk(statement):
        if isinstance(use, ast.Name) and use.id == getattr(node, "id", None) and use is not node:
            user = module.source.parents[use]
            if isinstance(user, ast.keyword) and user.arg in ("x", "y", "input"):
                user = module.source.parents[user]
            elif isinstance(user, ast.Call) and use not in user.args[:2]:
                continue
            api = survey.called(module, user)
            if (
                isinstance(user, ast.BinOp | ast.AugAssign)
                or kind_of(api) is Kind.OPERATION
                or api.startswith(HELPER)
            ):
                return True
    return False
