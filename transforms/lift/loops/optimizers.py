"""The optimizer gets the model's parameters, and a schedule in the graph becomes a scheduler."""

import ast

from ...analysis.dygraph.objects import assigned_values
from ...analysis.uses import rebinding
from ...analysis.values import Defined, tensors
from ...passes.operators.operation import arithmetic_in
from ...syntax.binder import keyword_value, literal, passed_in_sight
from ...syntax.code import Code
from ...syntax.trees import loads, method_call
from ..editor import BlockEditor, Editors
from ..inference import SCHEDULE
from ..operations import HELPER, OLD_OPTIMIZER, SCHEDULES, Kind, kind_of
from ..survey import NeedsRunner, Survey
from .driver import Driver

_SELF_STEPPING = f"{HELPER}.Scheduled"


class Optimizer:
    def __init__(self, driver: Driver, editors: Editors) -> None:
        self._driver, self._editor = driver, editors(driver.module)
        self.name = self._scheduler = ""
        statements = (s for s in driver.graph.body if driver.runs.keys().isdisjoint(ast.walk(s)))
        kinds = {Kind.OPTIMIZER, Kind.SCHEDULE}
        self.statements = [s for s in statements if driver.survey.kinds(driver.module, s) & kinds]
        for unit in driver.survey.reached(driver.module, self.statements):
            if unit.node is not driver.minimize:
                _check_schedules(driver.survey, unit)
            _make_schedulers(driver.survey, editors(unit.module), unit.node)
        if driver.minimize:
            self._name_it(driver.minimize)
        elif self.statements or driver.clips:
            raise NeedsRunner("this optimizer or schedule is not used by `minimize`")

    def _name_it(self, minimize: ast.stmt) -> None:
        driver, editor, module = self._driver, self._editor, self._driver.module
        found = method_call(getattr(minimize, "value", minimize), "minimize")
        assert found
        receiver = found[1]
        if not driver.optimizers or (isinstance(receiver, ast.Name) and rebinding(module, receiver)):
            raise NeedsRunner("this optimizer is out of sight, or its variable is given another value")
        if isinstance(receiver, ast.Name):
            self.name = receiver.id
            editor.erase(minimize)
            self.statements = [statement for statement in self.statements if statement is not minimize]
        else:
            self.name = editor.unused_name("optimizer")
            start = editor.source.start(minimize)
            if isinstance(minimize, ast.Assign):
                editor.replace_text(start, editor.source.start(minimize.value), "")
            target = f"{self.name} = "
            editor.replace(found[0], lambda: Code(target + editor.shifted(receiver, len(target))))
        call, *others = driver.optimizers
        if not others and any(a in self.statements for a in module.source.ancestors(call)):
            self._find_scheduler(call)

    def _find_scheduler(self, call: ast.Call) -> None:
        """The loop steps a scheduler that it can name. Any other is stepped by its optimizer."""
        survey, editor, module = self._driver.survey, self._editor, self._driver.module
        rate = passed_in_sight(call, "learning_rate")
        if rate is None or not survey.called(module, call).startswith(_SELF_STEPPING):
            return
        statement = module.source.statement(call)
        if isinstance(rate, ast.Name) and not rebinding(module, rate):
            if all(survey.called(module, value) in SCHEDULES for value in assigned_values(module, rate)):
                self._scheduler = rate.id
        elif survey.called(module, rate) in SCHEDULES and statement in self.statements:
            assert isinstance(statement, ast.stmt)
            name, twin = editor.unused_name("scheduler"), editor.twin()
            _make_schedulers(survey, twin, rate)
            editor.wrap(rate, lambda _: Code(name))
            editor.lead_with(statement, lambda: f"{name} = {twin.text_of(rate)}".splitlines())
            self._scheduler = name

    def give_parameters(self, call: ast.Call, model: str) -> None:
        survey, editor, module = self._driver.survey, self._editor, self._driver.module
        api, rate = survey.called(module, call), passed_in_sight(call, "learning_rate")
        is_chosen = {keyword.arg for keyword in call.keywords} & {"parameters", "parameter_list", None}
        if is_chosen or (rate is not None and tensors(survey.value(module, rate))):
            raise NeedsRunner("this optimizer may choose its parameters, or the graph computes its rate")
        keywords = (keyword for m in survey.own_modules for keyword in m.source.nodes(ast.keyword))
        options = {keyword.arg for keyword in keywords if literal(keyword.value) is not False}
        clips = "paddle.nn.ClipGradByValue" in survey.apis(*survey.running)
        decays = "Adam" in api and options & {"weight_decay", "regularization"}
        if "lazy_mode" in options or ("is_sparse" in options and (clips or decays)):
            raise NeedsRunner("Paddle's optimizer cannot take these sparse gradients")
        has_schedule = any(Kind.SCHEDULE in survey.kinds(self._driver.module, s) for s in self.statements)
        is_plain = api.startswith(_SELF_STEPPING) and (self._scheduler or not has_schedule)
        callee = editor.spell("paddle.optimizer." + api.removeprefix(_SELF_STEPPING)) if is_plain else None
        keyword = "parameter_list" if OLD_OPTIMIZER.fullmatch(api) else "parameters"
        editor.rewrite_call(call, callee, last=[(keyword, f"{model}.parameters()"), *self._clip(call)])

    def _clip(self, optimizer: ast.Call) -> list[tuple[str, str]]:
        """`set_gradient_clip` between the layers and `minimize` is the optimizer's `grad_clip`."""
        driver, module = self._driver, self._driver.module
        if not driver.clips:
            return []
        statement, start = driver.clips[0], module.source.start
        assert isinstance(statement.value, ast.Call) and driver.minimize
        given = driver.survey.arguments(module, statement.value, "clip, param_list=None, program=None")
        is_between = start(driver.graph.model[-1]) < start(statement) < start(driver.minimize)
        is_plain = len(driver.clips) == len(given) == 1 and not keyword_value(optimizer, "grad_clip")
        bindings = [binding for name in loads(given["clip"]) for binding in module.scopes.reaching[name]]
        is_in_sight = module.source.statement(optimizer) in self.statements
        is_ready = all(start(binding) <= start(optimizer) for binding in bindings)
        if not (is_between and is_plain and is_in_sight and is_ready):
            raise NeedsRunner("this clip cannot become the optimizer's `grad_clip`")
        self._editor.erase(statement)
        return [("grad_clip", self._editor.twin().text_of(given["clip"]))]

    def update(self, loss: str) -> list[str]:
        lines = [f"{Code.parse(loss).as_atom}.backward()", f"{self.name}.step()", f"{self.name}.clear_grad()"]
        return lines + [f"{self._scheduler}.step()"] * bool(self._scheduler)


def _check_schedules(survey: Survey, unit: Defined) -> None:
    """A scheduler is no tensor: only an optimizer or a warm-up can take it."""
    operands = (side for _, *sides in arithmetic_in(unit.module.source) for side in sides)
    inside = set(ast.walk(unit.node))
    kinds = {*map(kind_of, survey.apis(unit))}
    computes = unit.module in survey.own_modules and kinds & {Kind.OPERATION, Kind.LAYER}
    is_operand = any(node in inside and SCHEDULE in survey.value(unit.module, node) for node in operands)
    if computes or is_operand or Kind.NEEDS_GRAPH in kinds:
        raise NeedsRunner("the graph computes the learning rate, or computes with it")


def _make_schedulers(survey: Survey, editor: BlockEditor, root: ast.AST) -> None:
    for node, api in survey.references(editor.module, root):
        if api not in SCHEDULES or editor.is_replaced(editor.source.parents[node]):
            continue
        if not (call := editor.source.call_of(node)):
            raise NeedsRunner("this schedule is handed on as a function")
        last = [("last_epoch", "0")] * api.endswith("noam_decay")
        editor.rewrite_call(
            call, editor.spell(SCHEDULES[api]), last=last, renamed={"end_learning_rate": "end_lr"}
        )
