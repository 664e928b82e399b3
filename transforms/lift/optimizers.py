"""The optimizer gets the model's parameters, and a schedule in the graph becomes a scheduler."""

import ast

from ..analysis.values import Defined, tensors
from ..syntax.binder import literal
from ..syntax.code import Code
from . import obstacles
from .draft import Drafts
from .driver import Driver
from .operations import HELPER, LR, SCHEDULES, Kind, takes_old_arguments
from .survey import NeedsRunner, Survey, loads, method_call, rebinding

_SELF_STEPPING = f"{HELPER}.Scheduled"
_OLD_ARGUMENTS = {
    f"{LR}.polynomial_decay": {"end_learning_rate": "end_lr"},
}


class Optimizer:
    def __init__(self, driver: Driver, drafts: Drafts) -> None:
        self._driver, self._draft = driver, drafts(driver.module)
        self.name = self._scheduler = ""
        self.statements = [
            s
            for s in driver.graphs.body
            if driver.survey.kinds(driver.module, s) & {Kind.OPTIMIZER, Kind.SCHEDULE} and not self._runs(s)
        ]
        for unit in driver.survey.reached(driver.module, self.statements):
            if unit.node is not driver.minimize:
                obstacles.check_schedules(driver.survey, unit)
            _make_schedulers(driver.survey, drafts, unit)
        if driver.minimize:
            self._name_it(driver.minimize)
        elif self.statements or driver.clips:
            raise NeedsRunner("this optimizer or schedule is not used by `minimize`")

    def _runs(self, statement: ast.stmt) -> bool:
        return any(node in self._driver.runs for node in ast.walk(statement))

    def _name_it(self, minimize: ast.stmt) -> None:
        driver, draft, module = self._driver, self._draft, self._driver.module
        found = method_call(getattr(minimize, "value", minimize), "minimize")
        assert found
        receiver = found[1]
        if not driver.optimizers:
            raise NeedsRunner("this optimizer is out of sight, or has no eager form")
        if isinstance(receiver, ast.Name):
            if rebinding(module, receiver):
                raise NeedsRunner(f"`{receiver.id}` is given another value after `minimize`")
            self.name = receiver.id
            draft.erase(minimize)
            self.statements = [statement for statement in self.statements if statement is not minimize]
        else:
            self.name = draft.unused_name("optimizer")
            start = draft.source.start(minimize)
            if isinstance(minimize, ast.Assign):
                draft.replace_text(start, draft.source.start(minimize.value), "")
            draft.replace(
                found[0], lambda: Code(f"{self.name} = {draft.shifted(receiver, len(self.name) + 3)}")
            )
        call, *others = driver.optimizers
        if not others and any(a in self.statements for a in module.source.ancestors(call)):
            self._find_scheduler(call)

    def _find_scheduler(self, call: ast.Call) -> None:
        """The loop steps a scheduler that it can name. Any other is stepped by its optimizer."""
        survey, draft, module = self._driver.survey, self._draft, self._driver.module
        rate = _rate_of(call)
        if rate is None or not survey.called(module, call).startswith(_SELF_STEPPING):
            return
        statement = module.source.statement(call)
        if isinstance(rate, ast.Name) and not rebinding(module, rate):
            made = [
                getattr(module.source.parents[binding], "value", rate)
                for binding in module.scopes.reaching[rate]
            ]
            self._scheduler = (
                rate.id if all(survey.called(module, value) in SCHEDULES for value in made) else ""
            )
        elif (
            survey.called(module, rate) in SCHEDULES
            and isinstance(statement, ast.stmt)
            and statement in self.statements
        ):
            name, twin = draft.unused_name("scheduler"), draft.twin()
            _make_schedulers(survey, lambda _: twin, Defined(module, rate))
            draft.wrap(rate, lambda _: Code(name))
            draft.lead_with(statement, lambda: f"{name} = {twin.text_of(rate)}".splitlines())
            self._scheduler = name

    def give_parameters(self, call: ast.Call, model: str) -> None:
        survey, draft, module = self._driver.survey, self._draft, self._driver.module
        api, rate = survey.called(module, call), _rate_of(call)
        if rate is not None and tensors(survey.value(module, rate)):
            raise NeedsRunner("the graph computes the learning rate")
        if {keyword.arg for keyword in call.keywords} & {"parameters", "parameter_list", None}:
            raise NeedsRunner("this optimizer chooses its parameters, or its arguments are out of sight")
        if any(k.arg == "lazy_mode" and literal(k.value) is not False for k in call.keywords):
            raise NeedsRunner("`lazy_mode` needs the sparse gradients of the graph")
        has_schedule = any(Kind.SCHEDULE in survey.kinds(self._driver.module, s) for s in self.statements)
        is_plain = api.startswith(_SELF_STEPPING) and (self._scheduler or not has_schedule)
        callee = draft.spell("paddle.optimizer." + api.removeprefix(_SELF_STEPPING)) if is_plain else None
        keyword = "parameter_list" if takes_old_arguments(api) else "parameters"
        draft.rewrite_call(call, callee, last=[(keyword, f"{model}.parameters()"), *self._clip(call)])

    def _clip(self, optimizer: ast.Call) -> list[tuple[str, str]]:
        """`set_gradient_clip` between the layers and `minimize` is the optimizer's `grad_clip`."""
        driver, module = self._driver, self._driver.module
        if not driver.clips:
            return []
        statement, start = driver.clips[0], module.source.start
        assert isinstance(statement.value, ast.Call) and driver.minimize
        given = driver.survey.arguments(module, statement.value, "clip, param_list=None, program=None")
        is_between = start(driver.graph.model[-1]) < start(statement) < start(driver.minimize)
        is_plain = len(driver.clips) == len(given) == 1 and all(
            k.arg != "grad_clip" for k in optimizer.keywords
        )
        bindings = [binding for name in loads(given["clip"]) for binding in module.scopes.reaching[name]]
        is_in_sight = module.source.statement(optimizer) in self.statements
        if not (
            is_between and is_plain and is_in_sight and all(start(b) < start(optimizer) for b in bindings)
        ):
            raise NeedsRunner("this clip cannot become the optimizer's `grad_clip`")
        self._draft.erase(statement)
        return [("grad_clip", self._draft.twin().text_of(given["clip"]))]

    def update(self, loss: str) -> list[str]:
        lines = [f"{Code.parse(loss).as_atom}.backward()", f"{self.name}.step()", f"{self.name}.clear_grad()"]
        return lines + [f"{self._scheduler}.step()"] * bool(self._scheduler)


def _rate_of(optimizer: ast.Call) -> ast.expr | None:
    named = (keyword.value for keyword in optimizer.keywords if keyword.arg == "learning_rate")
    return next(named, optimizer.args[0] if optimizer.args else None)


def _make_schedulers(survey: Survey, drafts: Drafts, unit: Defined) -> None:
    for node, api in survey.references(unit.module, unit.node):
        call = unit.module.source.parents[node]
        if api not in SCHEDULES or drafts(unit.module).is_replaced(call):
            continue
        if not isinstance(call, ast.Call) or call.func is not node:
            raise NeedsRunner("this schedule is handed on as a function")
        draft, is_noam = drafts(unit.module), api.endswith("noam_decay")
        draft.rewrite_call(call, draft.spell(SCHEDULES[api]), last=[("last_epoch", "0")] * is_noam)
        for keyword in call.keywords:
            if new := _OLD_ARGUMENTS.get(api, {}).get(keyword.arg or ""):
                draft.keywords[keyword] = new
