"""Rearranges a static program, which stays one, so that more of it can be lifted."""

import ast
from collections.abc import Mapping
from pathlib import PurePath

from ..analysis.modules import Module
from ..compat.placement import HelperHome
from .draft import Draft
from .drafts import DraftSet
from .obstacles import uses_before
from .operations import HELPER
from .survey import Survey

_MOST_ROUNDS = 12


def prepared(survey: Survey, homes: Mapping[PurePath, HelperHome]) -> Survey:
    for _ in range(_MOST_ROUNDS):
        drafts = DraftSet(survey, homes)
        if not any(change(survey, drafts) for change in (_write_for_loops, _stop_gradients_early)):
            break
        texts = drafts.texts()
        survey = Survey(Module(m.path, texts[m.path]) if m.path in texts else m for m in survey.modules.all)
    return survey


def _stop_gradients_early(survey: Survey, drafts: DraftSet) -> bool:
    """In a graph the flag holds for earlier uses too, so it can move to where the variable is bound."""
    found = False
    for module in survey.own_modules:
        source = module.source
        for statement in source.nodes(ast.Assign):
            match statement:
                case ast.Assign(
                    targets=[ast.Attribute(value=ast.Name() as name, attr="stop_gradient") as flag],
                    value=ast.Constant(value=True),
                ):
                    bindings, function = module.scopes.reaching[name], module.function_of(statement)
                    is_static = function is None or not survey.is_in_layer(module, function)
                    if len(bindings) == 1 and is_static and any(uses_before(survey, module, flag)):
                        found |= _move_up(drafts(module), statement, bindings[0])
    return found


def _move_up(draft: Draft, statement: ast.stmt, binding: ast.AST) -> bool:
    block, binder = draft.source.block(statement), draft.source.statement(binding)
    if isinstance(binder, ast.Assign | ast.AugAssign) and binder in block[: block.index(statement)]:
        draft.put_after(binder, lambda: draft.lines_of([statement]))
    elif isinstance(binder, ast.FunctionDef) and binder.body is block:
        first = binder.body[ast.get_docstring(binder) is not None]
        draft.put_before(first, lambda: draft.lines_of([statement]), above_comments=True)
    else:
        return False
    draft.take(statement)
    return True


def _write_for_loops(survey: Survey, drafts: DraftSet) -> bool:
    """`feeds = batches(reader)` and a `while True` that waits for StopIteration are a `for` loop."""
    found = False
    for module in survey.own_modules:
        for attempt in module.source.nodes(ast.Try):
            block = module.source.block(attempt)
            match block[block.index(attempt) - 1], attempt:
                case (
                    ast.Assign(targets=[ast.Name() as feeds], value=source) as start,
                    ast.Try(
                        body=[ast.While(test=ast.Constant(value=True), orelse=[]) as loop],
                        handlers=[ast.ExceptHandler(type=ast.Name(id="StopIteration"), name=None) as end],
                        orelse=[],
                        finalbody=[],
                    ),
                ) if survey.called(module, source) == f"{HELPER}.batches":
                    found |= _write_for_loop(drafts, module, start, feeds, attempt, loop, end)
    return found


def _write_for_loop(
    drafts: DraftSet,
    module: Module,
    start: ast.Assign,
    feeds: ast.Name,
    attempt: ast.Try,
    loop: ast.While,
    end: ast.ExceptHandler,
) -> bool:
    parents, draft = module.source.parents, drafts(module)
    uses = module.scopes.uses.get(feeds, [])
    closes = [s for s in end.body if ast.unparse(s) == f"{feeds.id}.close()"]
    takes = [parents[use] for use in uses if module.source.statement(use) is loop.body[0]]
    rest = [statement for statement in end.body if statement not in closes]
    leaves = any(isinstance(node, ast.Break) for node in ast.walk(loop)) and rest
    if (
        len(takes) != 1
        or len(uses) != 1 + len(closes)
        or ast.unparse(takes[0]) != f"next({feeds.id})"
        or leaves
    ):
        return False
    assert isinstance(takes[0], ast.Call)
    batch = draft.unused_name("batch")
    draft.rename(takes[0], batch)
    draft.erase(start)
    draft.take(attempt, with_comments=False)
    draft.put_before(
        attempt,
        lambda: [
            f"for {batch} in {draft.text_of(start.value)}:",
            *draft.indented(draft.lines_of(loop.body)),
            *draft.lines_of(rest),
        ],
    )
    return True
