"""Each kind of `exe.run` as a function: arrays in, one eager pass and update, arrays out."""

import ast
from dataclasses import replace

from ..syntax.code import Code
from .draft import Draft
from .driver import Driver, names_in
from .inputs import Inputs, feed_name, variable
from .meanings import Input
from .models import Model, Models
from .optimizers import Optimizer
from .runs import RATE, Run, Step
from .survey import NeedsRunner, loads, rebinding


class Steps:
    def __init__(
        self, driver: Driver, draft: Draft, models: Models, model: Model, optimizer: Optimizer
    ) -> None:
        self.driver, self.draft, self.models, self.model, self.optimizer = (
            driver,
            draft,
            models,
            model,
            optimizer,
        )
        self._inputs = Inputs(driver.survey, draft)
        self._rate = draft.unused_name("rate", "current_rate")
        self.names: dict[Step, str] = {}
        for call, run in driver.runs.items():
            self._check(call, run.step)
            if run.step not in self.names and not self._stand_in(run.step):
                kind = "train" if run.step.trains else "eval" if self._is_eval(run.step) else "forward"
                self.names[run.step] = draft.unused_name(f"{kind}_step")

    def _stand_in(self, step: Step) -> Step | None:
        """A step that fetches nothing, and whose result nobody reads, can be one that fetches something."""
        driver = self.driver
        steps = [(call, run.step) for call, run in driver.runs.items()]
        users = [driver.module.source.parents[call] for call, other in steps if other == step]
        if step.fetches or step.fed is None or not all(isinstance(user, ast.Expr) for user in users):
            return None
        return next(
            (other for _, other in steps if other.fetches and replace(other, fetches=()) == step), None
        )

    def name_of(self, step: Step) -> str:
        return self.names[self._stand_in(step) or step]

    def _is_eval(self, step: Step) -> bool:
        return step.for_test or (not step.trains and not self.driver.has_modes(step.graph))

    def _tail(self, step: Step) -> list[ast.stmt]:
        wanted = names_in([*step.fetches, *[self.driver.loss] * step.trains])
        return self.driver.graphs.needed_for(wanted, step.graph.tail)

    def _needed(self, step: Step) -> list[Input]:
        read = {name.id for statement in self._tail(step) for name in loads(statement)}
        read |= names_in([*step.fetches, *[self.driver.loss] * step.trains])
        return [
            item
            for item, name in step.graph.inputs.items()
            if name in read or item in self.models.arguments(step.graph)
        ]

    def _check(self, call: ast.Call, step: Step) -> None:
        module = self.driver.module
        if step.fed is None:
            names = [feed_name(item) for item in step.graph.inputs]
            own = {name.id for statement in step.graph.statements for name in loads(statement)}
            if not all(names) or any(
                n in own and n != v for n, v in zip(names, step.graph.inputs.values(), strict=True)
            ):
                raise NeedsRunner(
                    "this feed is made elsewhere, and its keys cannot be the names of arguments"
                )
        elif not set(self._needed(step)) <= set(step.fed):
            raise NeedsRunner("this run is not fed an input that the model takes")
        for statement in self._tail(step):
            for name in loads(statement):
                if not self.driver.meanings.of(module, name) and (later := rebinding(module, name)):
                    if module.scopes.scope_of[later] is module.scopes.by_node[self.driver.graphs.scope]:
                        raise NeedsRunner(f"`{name.id}` is part of the graph, and is changed afterwards")

    def _parameters(self, step: Step) -> dict[Input, str]:
        if step.fed is not None:
            return {item: variable(step.graph, item) for item in step.fed}
        needed = self._needed(step)
        ordered = sorted(step.graph.inputs, key=lambda item: item not in needed)
        return {item: feed_name(item) or "" for item in ordered}

    def definitions(self) -> list[str]:
        is_top = isinstance(self.driver.graphs.scope, ast.Module) and not self.driver.module.main_guards
        gap = [""] * (1 + is_top)
        return [line for step in self.names for line in [*gap, *self._definition(step)]] + gap

    def _definition(self, step: Step) -> list[str]:
        draft, graph, needed = self.draft, step.graph, self._needed(step)
        parameters = self._parameters(step)
        header = [
            name if item in needed or step.fed is not None else f"{name}=None"
            for item, name in parameters.items()
        ]
        body = [f"{self.model.name}.{'eval' if self._is_eval(step) else 'train'}()"]
        if not step.trains and not self._is_eval(step):
            body[0] += "  # This program was no test clone, so it kept the training mode."
        for item in () if step.is_positional else needed:
            converted = f"{draft.spell('paddle.to_tensor')}({parameters[item]}, {self._inputs.dtype(item)})"
            body.append(f"{variable(graph, item)} = {converted}")
        body += self.model.call() + draft.lines_of(self._tail(step))
        rate = self._rate
        if RATE in step.fetches:
            body.append(f"{rate} = {draft.spell('paddle.full')}([1], {self.optimizer.name}.get_lr())")
        if step.trains:
            body += self.optimizer.update(self.driver.loss)
        body.append(
            f"return {self._results([rate if text == RATE else text for text in step.fetches], step)}"
        )
        decorators = [] if step.trains else [f"@{draft.spell('paddle.no_grad')}()"]
        return [*decorators, f"def {self.names[step]}({', '.join(header)}):", *draft.indented(body)]

    @staticmethod
    def _results(fetches: list[str], step: Step) -> str:
        if not step.as_numpy:
            return f"[{', '.join(fetches)}]"
        if not any(text.startswith("*") for text in fetches):
            return f"[{', '.join(Code.parse(text).as_atom + '.numpy()' for text in fetches)}]"
        values = fetches[0][1:] if len(fetches) == 1 else f"[{', '.join(fetches)}]"
        return f"[value.numpy() for value in {values}]"

    def call_instead(self, draft: Draft, call: ast.Call, run: Run, callee: str) -> None:
        def render() -> Code:
            assert run.feed
            stars = "*" if run.step.is_positional else "**"
            arguments = [draft.text_of(value) for value in run.values] or [
                stars + draft.code(run.feed).as_atom
            ]
            lines = draft.call_lines(callee, arguments, call.col_offset // 4)
            return Code(
                (draft.source.newline + draft.source.indent(draft.source.statement(call))).join(lines)
            )

        draft.replace(call, render)
