"""Rewrites one driver: the graph becomes a model and steps, and each use of the executor a call of one."""

import ast
from collections.abc import Sequence

from ...syntax.binder import literal
from ...syntax.code import Code
from ..editor import BlockEditor, Editors
from ..layers.builders import make_eager
from ..operations import HELPER
from ..survey import NeedsRunner
from .devices import choose_device
from .driver import Driver
from .handles import DATA_LOADER
from .models import Model, Models
from .optimizers import Optimizer
from .runs import Checkpoint
from .steps import Steps


def rewrite_driver(driver: Driver, editors: Editors, models: Models, model: Model) -> None:
    editor, graph = editors(driver.module), driver.graph
    optimizer = Optimizer(driver, editors)
    steps = Steps(editor, models, model, optimizer)
    for call, run in driver.runs.items():
        steps.call_instead(call, run)
    for call in driver.optimizers:
        optimizer.give_parameters(call, model.name)
    for call, checkpoint in driver.checkpoints.items():
        owners = [model.name, *[optimizer.name] * checkpoint.with_optimizer]
        _use_state_dicts(editor, call, checkpoint, owners)
    _rewrite_sources(driver, editor, models)
    for seed in driver.seeds:
        _seed(editor, seed)
    for statement in driver.erased:
        editor.erase(statement)
    for guard in graph.guards:
        editor.unwrap(guard)
    for statement in driver.graph.statements:
        if not (driver.keeps_inputs and graph.lists_inputs(statement)):
            editor.take(statement)
    for statement in driver.graph.tail:
        make_eager(driver.survey, editor, statement)
    _arrange(driver, editor, model, optimizer, steps)


def _arrange(driver: Driver, editor: BlockEditor, model: Model, optimizer: Optimizer, steps: Steps) -> None:
    """Device, model, optimizer, steps: each needs the one before."""
    source, trained = editor.source, driver.graph.model[-1]
    device = choose_device(driver, editor, trained)
    editor.put_after(trained, lambda: [*device, *model.creation()])
    _check_draws(driver, driver.graph.model)
    early = [s for s in optimizer.statements if source.start(s) < source.start(trained)]
    for statement in early:
        editor.take(statement)
    editor.put_after(trained, lambda: editor.lines_of(early))
    needed = [*driver.graph.statements, *optimizer.statements, driver.minimize or trained]
    editor.put_after(max(needed, key=source.start), steps.definitions)


def _check_draws(driver: Driver, model: Sequence[ast.stmt]) -> None:
    """The model's statements now all run in the place of the last one."""
    module, graph = driver.module, driver.graph
    drawing = [statement for statement in model if graph.effects.acts(module, statement)]
    between = graph.body[graph.body.index(drawing[0]) : graph.body.index(model[-1])] if drawing else []
    for statement in between:
        is_print = driver.survey.called(module, getattr(statement, "value", statement)) == "builtins.print"
        if statement not in model and not is_print and graph.effects.acts(module, statement):
            raise NeedsRunner("this statement draws numbers in turns with the layers")


def _seed(editor: BlockEditor, statement: ast.Assign) -> None:
    above, seed = editor.source.previous(statement), ast.dump(statement.value)
    if isinstance(above, ast.Assign) and "random_seed" in ast.dump(above) and ast.dump(above.value) == seed:
        editor.erase(statement)
    else:
        editor.swap(statement, lambda: [f"{editor.spell('paddle.seed')}({editor.text_of(statement.value)})"])


def _use_state_dicts(editor: BlockEditor, call: ast.Call, checkpoint: Checkpoint, owners: list[str]) -> None:
    def lines() -> list[str]:
        path = editor.text_of(checkpoint.path)
        if not checkpoint.saves:
            return editor.call_lines(editor.spell(f"{HELPER}.load_checkpoint"), [path, *owners], 2)
        saved = []
        for owner, suffix in zip(owners, (".pdparams", ".pdopt"), strict=False):
            ending = "/model" * checkpoint.is_folder + suffix
            if isinstance(known := literal(checkpoint.path), str) and path[1:-1] == known:
                file = editor.quoted(known.rstrip("/") + ending)
            else:
                file = f"{Code.parse(path).at_least(12)} + {editor.quoted(ending)}"
            saved += editor.call_lines(editor.spell("paddle.save"), [f"{owner}.state_dict()", file], 2)
        return saved

    statement = editor.source.statement(call)
    assert isinstance(statement, ast.stmt)
    editor.swap(statement, lines)


def _rewrite_sources(driver: Driver, editor: BlockEditor, models: Models) -> None:
    survey, module = driver.survey, driver.module
    for call in [*driver.feeders, *driver.loaders]:
        given = survey.arguments(module, call)
        if survey.called(module, call) == DATA_LOADER:
            unused = [given[name] for name in ("feed_list", "places", "return_list") if name in given]
            editor.rewrite_call(call, without=unused)
        else:
            helper = "Feeder" if call in driver.feeders else "GeneratorLoader"
            editor.put_helper_call(call, helper, given["feed_list"])
    for call in driver.loader_sources:
        sizes = "batch_size, drop_last=True, " * (getattr(call.func, "attr", "") == "set_sample_generator")
        if places := survey.arguments(module, call, f"reader, {sizes}places=None").get("places"):
            editor.rewrite_call(call, without=[places])
    if driver.keeps_inputs:
        models.inputs.describe()
    else:
        for statement in driver.input_carriers:
            editor.erase(statement)
