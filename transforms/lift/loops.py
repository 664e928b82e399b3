"""Rewrites one driver: the graph becomes a model and steps, and each use of the executor a call of one."""

import ast
import re
from collections.abc import Sequence
from functools import partial

from ..analysis.modules import Module
from ..analysis.values import elements, one
from ..syntax.binder import literal
from ..syntax.code import Code
from .builders import make_eager
from .devices import choose_device
from .draft import Draft, Drafts
from .driver import FEEDER_PARAMETERS, LOADER_PARAMETERS, Driver
from .meanings import DATA_LOADER
from .models import Model, Models
from .operations import HELPER
from .optimizers import Optimizer
from .runs import Checkpoint
from .steps import Steps
from .survey import FETCHED, NeedsRunner, Survey

_NUMBER_FORMAT = re.compile(r"%(?:%|[-+ #0]*\d*(?:\.\d+)?([a-zA-Z]))")


def rewrite(driver: Driver, drafts: Drafts, models: Models, model: Model) -> None:
    draft, graphs = drafts(driver.module), driver.graphs
    optimizer = Optimizer(driver, drafts)
    steps = Steps(driver, draft, models, model, optimizer)
    for call, run in driver.runs.items():
        steps.call_instead(draft, call, run, steps.name_of(run.step))
    for call in driver.optimizers:
        optimizer.give_parameters(call, model.name)
    for call, checkpoint in driver.checkpoints.items():
        _use_state_dicts(draft, call, checkpoint, [model.name, *[optimizer.name] * checkpoint.with_optimizer])
    _rewrite_sources(driver, draft, models)
    for seed in driver.seeds:
        _seed(draft, seed)
    for statement in driver.erased:
        draft.erase(statement)
    for guard in graphs.guards:
        draft.unwrap(guard)
    for statement in driver.graph.statements:
        if not (driver.keeps_inputs and graphs.lists_inputs(statement)):
            draft.take(statement)
    for statement in driver.graph.tail:
        make_eager(driver.survey, draft, statement)
    _arrange(driver, draft, model, optimizer, steps)


def _arrange(driver: Driver, draft: Draft, model: Model, optimizer: Optimizer, steps: Steps) -> None:
    """Device, model, optimizer, steps: each needs the one before."""
    source, trained = draft.source, driver.graph.model[-1]
    device = choose_device(driver, draft, trained)
    draft.put_after(trained, lambda: device + model.creation())
    _check_draws(driver, driver.graph.model)
    early = [s for s in optimizer.statements if source.start(s) < source.start(trained)]
    for statement in early:
        draft.take(statement)
    draft.put_after(trained, lambda: draft.lines_of(early))
    last = max(
        [*driver.graph.statements, *optimizer.statements, driver.minimize or trained], key=source.start
    )
    draft.put_after(last, steps.definitions)


def _check_draws(driver: Driver, model: Sequence[ast.stmt]) -> None:
    """The model's statements now all run in the place of the last one."""
    module, graphs = driver.module, driver.graphs
    drawing = [statement for statement in model if graphs.effects.acts(module, statement)]
    between = graphs.body[graphs.body.index(drawing[0]) : graphs.body.index(model[-1])] if drawing else []
    for statement in between:
        is_print = driver.survey.called(module, getattr(statement, "value", statement)) == "builtins.print"
        if statement not in model and not is_print and graphs.effects.acts(module, statement):
            raise NeedsRunner("this statement draws numbers in turns with the layers")


def _seed(draft: Draft, statement: ast.Assign) -> None:
    previous = draft.source.block(statement)[: draft.source.block(statement).index(statement)][-1:]
    if any(
        "random_seed" in ast.dump(other)
        and ast.dump(getattr(other, "value", other)) == ast.dump(statement.value)
        for other in previous
    ):
        draft.erase(statement)
    else:
        draft.swap(statement, lambda: [f"{draft.spell('paddle.seed')}({draft.text_of(statement.value)})"])


def _use_state_dicts(draft: Draft, call: ast.Call, checkpoint: Checkpoint, owners: list[str]) -> None:
    def lines() -> list[str]:
        path = draft.text_of(checkpoint.path)
        if not checkpoint.saves:
            return draft.call_lines(draft.spell(f"{HELPER}.load_checkpoint"), [path, *owners], 2)
        saved = []
        for owner, suffix in zip(owners, (".pdparams", ".pdopt"), strict=False):
            ending = "/model" * checkpoint.is_folder + suffix
            if isinstance(known := literal(checkpoint.path), str) and path[1:-1] == known:
                file = draft.quoted(known.rstrip("/") + ending)
            else:
                file = f"{Code.parse(path).at_least(12)} + {draft.quoted(ending)}"
            saved += draft.call_lines(draft.spell("paddle.save"), [f"{owner}.state_dict()", file], 2)
        return saved

    statement = draft.source.statement(call)
    assert isinstance(statement, ast.stmt)
    draft.swap(statement, lines)


def _rewrite_sources(driver: Driver, draft: Draft, models: Models) -> None:
    survey, module = driver.survey, driver.module
    for call in [*driver.feeders, *driver.loaders]:
        if survey.called(module, call) == DATA_LOADER:
            given = survey.arguments(module, call)
            draft.rewrite_call(
                call, without=[given[n] for n in ("feed_list", "places", "return_list") if n in given]
            )
        else:
            is_feeder = call in driver.feeders
            listed = survey.arguments(module, call, FEEDER_PARAMETERS if is_feeder else LOADER_PARAMETERS)[
                "feed_list"
            ]
            helper = draft.spell(f"{HELPER}.{'Feeder' if is_feeder else 'GeneratorLoader'}")
            draft.replace(call, partial(lambda d, h, v: Code(f"{h}({d.text_of(v)})"), draft, helper, listed))
    for call in driver.loader_sources:
        sizes = "batch_size, drop_last=True, " * (getattr(call.func, "attr", "") == "set_sample_generator")
        if places := survey.arguments(module, call, f"reader, {sizes}places=None").get("places"):
            draft.rewrite_call(call, without=[places])
    if driver.keeps_inputs:
        models.inputs.describe(driver.graph)
    else:
        for statement in driver.input_carriers:
            draft.erase(statement)


def take_items(survey: Survey, drafts: Drafts, module: Module) -> None:
    """A fetched loss has the shape [1], which the NumPy of Paddle 3 no longer takes for a number."""
    numbers = []
    for call in module.source.nodes(ast.Call):
        if (api := survey.called(module, call)) in ("builtins.float", "builtins.int") or api.startswith(
            "math."
        ):
            numbers += call.args[:1]
    for operation in module.source.nodes(ast.BinOp):
        if isinstance(operation.op, ast.Mod) and isinstance(text := literal(operation.left), str):
            kinds = [kind for kind in _NUMBER_FORMAT.findall(text) if kind]
            values = operation.right.elts if isinstance(operation.right, ast.Tuple) else [operation.right]
            numbers += [value for kind, value in zip(kinds, values, strict=False) if kind not in "sra"]
    for value in numbers:
        if _is_fetched(survey, module, value, 0):
            drafts(module).wrap(value, lambda code: Code(f"{code.as_atom}.item()"))


def _is_fetched(survey: Survey, module: Module, node: ast.expr, depth: int) -> bool:
    if survey.value(module, node) == one(FETCHED):
        return True
    if isinstance(node, ast.BinOp):
        return any(_is_fetched(survey, module, side, depth) for side in (node.left, node.right))
    if isinstance(node, ast.Call) and survey.called(module, node) in (
        "numpy.array",
        "numpy.asarray",
        "numpy.exp",
    ):
        return any(_is_fetched(survey, module, value, depth) for value in node.args[:1])
    if isinstance(node, ast.Call) and survey.called(module, node) == "builtins.sum" and node.args:
        return elements(survey.value(module, node.args[0])) == one(FETCHED)
    if isinstance(node, ast.Call) and depth < 3:
        exits = [
            (f.module, n.value)
            for f in survey.callees(module, node)
            for n in ast.walk(f.node)
            if isinstance(n, ast.Return)
        ]
        return bool(exits) and all(
            value and _is_fetched(survey, where, value, depth + 1) for where, value in exits
        )
    if isinstance(node, ast.Name) and depth < 3:
        made = [module.source.parents[binding] for binding in module.scopes.reaching.get(node, ())]
        # A total that starts at 0 is an array once a loss has been added to it.
        values = [
            s.value
            for s in made
            if isinstance(s, ast.Assign | ast.AugAssign) and literal(s.value) not in (0, 0.0)
        ]
        return bool(values) and all(_is_fetched(survey, module, value, depth + 1) for value in values)
    return False
