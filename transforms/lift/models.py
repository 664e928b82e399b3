"""The model object of a driver: which class it has, where it is made, and how a step calls it."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..analysis.values import Defined, Instance
from ..syntax.code import is_effect_free
from . import shapes
from .builders import make_eager, make_lazy, run_once
from .classes import LAYER_ATTRIBUTES, ModelClass, entries
from .declared import Declaration, class_name
from .draft import Draft
from .driver import Driver
from .graphs import Graph
from .inputs import Inputs, variable
from .meanings import Input
from .operations import HELPER, Kind
from .sublayers import NotDeclarable, known
from .survey import NeedsRunner, loads, rebinding, stores
from .widths import Blueprint, Reader

Lines = Callable[[], list[str]]
_BATCH_SIZE = re.compile(r"\w*batch_?size|bs", re.IGNORECASE)


@dataclass
class Model:
    """`creation` follows the last layer. `call` gives a step the model's results."""

    name: str
    creation: Lines
    call: Lines


class Models:
    def __init__(self, driver: Driver, draft: Draft) -> None:
        self.driver, self.draft, self.survey, self.module = driver, draft, driver.survey, driver.module
        self.graphs, self.inputs = driver.graphs, Inputs(driver.survey, draft)
        self.graph = driver.graph

    def arguments(self, graph: Graph) -> list[Input]:
        read = {name.id for statement in graph.model for name in loads(statement)}
        return [item for item, name in graph.inputs.items() if name in read]

    def _outputs(self, graph: Graph) -> list[str]:
        read = {
            name.id for statement in graph.tail for name in loads(statement)
        } | self.driver.fetched_names()
        written = [name.id for statement in graph.model for name in stores(statement)]
        written += [name for statement in graph.model for name in sorted(self.graphs.written(statement))]
        own = set().union(*map(self.graphs.written, graph.model))
        last = sorted(self.graphs.written(graph.model[-1]))
        return [name for name in dict.fromkeys(written) if name in read & own] or last

    def _outside_names(self, graph: Graph) -> list[ast.Name]:
        """The driver's variables that the model reads, except globals that keep their value."""
        module, found = self.module, []
        own = {*graph.statements, *self.graphs.declarations}
        for name in (name for statement in graph.model for name in loads(statement)):
            bindings = module.scopes.reaching[name]
            if not bindings or any(own.intersection(module.source.ancestors(b)) for b in bindings):
                continue
            if module.scopes.scope_of[bindings[0]] is not module.scopes.module or rebinding(module, name):
                found.append(name)
            if (later := rebinding(module, name)) and module.source.start(later) < module.source.start(
                self.graph.model[-1]
            ):
                raise NeedsRunner(f"`{name.id}` changes while the graph is being built")
        return found

    def _check_batch_size(self) -> None:
        """The model is built on a batch of two. The runner tries other sizes too."""
        for unit in self.survey.reached(self.module, self.graph.model):
            words = (getattr(node, "attr", getattr(node, "id", "")) for node in ast.walk(unit.node))
            calls = self.survey.calls(unit.module, unit.node, "paddle.reshape")
            given = (
                part for call in calls for part in ast.walk(call) if isinstance(part, ast.List | ast.Tuple)
            )
            is_fixed = any((shapes.number(size) or 0) > 1 for shape in given for size in shape.elts[:1])
            if unit.module in self.survey.own_modules and (
                is_fixed or any(map(_BATCH_SIZE.fullmatch, words))
            ):
                raise NeedsRunner("the network has a batch size written into it")

    def _class_name(self) -> str:
        callees = [
            self.survey.call_graph.targets(self.module, c.func)
            for s in self.graph.model
            for c in ast.walk(s)
            if isinstance(c, ast.Call)
        ]
        builders = {
            getattr(t.node, "name", "")
            for targets in callees
            for t in targets
            if t.module.source.parents[t.node] is t.module.source.tree
            and isinstance(t.node, ast.FunctionDef)
            and self.survey.makes_layers(t.module, t.node)
        }
        is_whole = len(builders) == 1 and builders != {"build"} and len(self.graph.model) == 1
        return self.draft.unused_name(*([class_name(builders.pop())] if is_whole else []), "Net", "Network")

    def _define(self, lines: Lines) -> None:
        """Before the driver function, or in the place of a graph that is built at the top of the module."""
        source, first = self.module.source, self.graph.model[-1]
        top = next(node for node in (first, *source.ancestors(first)) if source.parents[node] is source.tree)
        assert isinstance(top, ast.stmt)
        if top is first and isinstance(self.graphs.scope, ast.Module):
            start = self.graphs.declarations[0] if self.graphs.declarations[0] in source.tree.body else first
            needed = [
                b
                for s in self.graph.model
                for n in loads(s)
                for b in self.module.scopes.reaching[n]
                if b not in self.graphs.meanings.results
                and source.statement(b) not in self.graphs.declarations
            ]
            top = first if any(source.start(b) > source.start(start) for b in needed) else start
        self.draft.put_before(top, lambda: ["", "", *lines(), "", ""], above_comments=top is not first)

    def _body(self, graph: Graph, statements: Sequence[ast.stmt]) -> list[str]:
        lines, last, outputs = self.draft.lines_of(statements), statements[-1], self._outputs(graph)
        if isinstance(last, ast.Assign) and [ast.unparse(t).strip("()") for t in last.targets] == [
            ", ".join(outputs)
        ]:
            return self.draft.lines_of(statements, returning=last)
        return [*lines, f"return {', '.join(outputs)}"]

    def _call(self, graph: Graph, callee: str) -> Lines:
        arguments = ", ".join(variable(graph, item) for item in self.arguments(graph))
        return lambda: [f"{', '.join(self._outputs(graph))} = {callee}({arguments})"]

    def blueprint(self, reader: Reader) -> Blueprint:
        graph = self.graph
        inputs = {variable(graph, item): self.inputs.shape(item) for item in self.arguments(graph)}
        plan = reader.read(self.module, None, graph.model, inputs)
        for symbol in plan.needed_sizes:
            self._size_of(plan, symbol)
        if set(self._outputs(graph)) - {name.id for statement in plan.forward for name in stores(statement)}:
            raise NotDeclarable
        return plan

    @staticmethod
    def _size_of(plan: Blueprint, symbol: str) -> ast.expr:
        name, axis = plan.sizes[symbol]
        return known((plan.inputs[name] or ())[axis])

    def declared(self, plan: Blueprint) -> Model:
        graph, draft = self.graph, self.draft
        name = draft.unused_name("model", "net", "network")
        if len(plan.steps) == len(plan.children) == len(graph.model) == 1 and not plan.dropouts:
            (call,) = plan.children
            layer, values = (
                plan.sublayers[call],
                {symbol: self._size_of(plan, symbol) for symbol in plan.needed_sizes},
            )
            count = len(plan.children[call].needed_sizes)
            layer.positional[:count] = [
                known(shapes.substituted(size, values)) for size in layer.positional[:count]
            ]
            whole = Declaration(self.survey, draft, plan)
            whole.call_instead(call, name)
            make_eager(self.survey, draft, graph.model[0])
            return Model(
                name,
                lambda: whole.constructor(call, name, 1),
                lambda: draft.lines_of(graph.model),
            )
        outside = list(dict.fromkeys(node.id for node in self._outside_names(graph)))
        declaration, kind = (
            Declaration(self.survey, draft, plan, outside),
            draft.unused_name("Net", "Network"),
        )
        names = declaration.edit_forward()
        self._define(lambda: declaration.lines(kind, names, self._body(graph, plan.forward)))
        arguments = [*(ast.unparse(self._size_of(plan, symbol)) for symbol in plan.needed_sizes), *outside]
        return Model(
            name,
            lambda: draft.call_lines(f"{name} = {kind}", arguments, 1),
            self._call(graph, name),
        )

    def lazy(self, classes: Sequence[ModelClass]) -> Model:
        self._check_batch_size()
        return self._own_object(classes) or self._wrapper()

    def _own_object(self, classes: Sequence[ModelClass]) -> Model | None:
        """`model = ResNet()` and one `model.net(image)` need no class round them."""
        graph, module, draft = self.graph, self.module, self.draft
        if len(graph.model) != 2:
            return None
        made, used = graph.model
        if (
            not isinstance(made, ast.Assign)
            or not isinstance(made.targets[0], ast.Name)
            or not isinstance(used, ast.Assign)
        ):
            return None
        target, known_entries = (
            made.targets[0],
            {entry: c.entry for c in classes for entry in entries(self.survey, c)},
        )
        every = (node for node in ast.walk(used) if isinstance(node, ast.Call))
        calls = [
            call for call in every if self.survey.kinds_run_by(module, call) & {Kind.LAYER, Kind.DROPOUT}
        ]
        owners = self.survey.value(module, made.value)
        if (
            len(calls) != 1
            or not all(isinstance(owner, Instance) for owner in owners)
            or len(module.scopes.uses.get(target, ())) != 1
        ):
            return None
        call, inputs = calls[0], {variable(graph, item): item for item in self.arguments(graph)}
        callees: list[Defined] = self.survey.callees(module, call)
        values = [*call.args, *(keyword.value for keyword in call.keywords)]
        is_simple = all(
            getattr(v, "id", None) in inputs
            or (is_effect_free(v) and not inputs.keys() & {n.id for n in loads(v)})
            for v in values
        )
        if (
            not callees
            or not all(f in known_entries for f in callees)
            or ast.unparse(call.func).partition(".")[0] != target.id
        ):
            return None
        if (
            not is_simple
            or any(k.arg is None for k in call.keywords)
            or self.graphs.effects.to_run_once(module, used)
        ):
            return None
        if any(
            rebinding(module, name)
            for name in loads(used)
            if name.id not in inputs and name.id not in self.graphs.written(used)
        ):
            return None
        draft.rewrite_call(call, target.id)
        make_eager(self.survey, draft, used)

        def example(value: ast.expr) -> str:
            item = inputs.get(getattr(value, "id", ""))
            return self.inputs.example(item) if item else draft.text_of(value)

        def creation() -> list[str]:
            arguments = [*map(example, call.args), *(f"{k.arg}={example(k.value)}" for k in call.keywords)]
            return [*draft.lines_of([made]), *draft.call_lines(f"{target.id}.build", arguments, 1)]

        return Model(target.id, creation, lambda: draft.lines_of([used]))

    def _wrapper(self) -> Model:
        draft, graph = self.draft, self.graph
        name, kind = draft.unused_name("model", "net", "network"), self._class_name()
        outside = self._outside_names(graph)
        attributes = {
            n.id: "owner" if n.id == "self" else n.id + "_" * (n.id in LAYER_ATTRIBUTES) for n in outside
        }
        for node in outside:
            draft.rename(node, f"self.{attributes[node.id]}")
        for statement in graph.model:
            make_lazy(self.survey, draft, statement)
            run_once(self.graphs.effects, draft, statement)
        self._define(lambda: self._wrapper_lines(kind, list(attributes.values())))

        def creation() -> list[str]:
            made = draft.call_lines(f"{name} = {kind}", list(attributes), 1)
            return made + draft.call_lines(
                f"{name}.build", [*map(self.inputs.example, self.arguments(graph))], 1
            )

        return Model(name, creation, self._call(graph, name))

    def _wrapper_lines(self, kind: str, attributes: list[str]) -> list[str]:
        draft, graph = self.draft, self.graph
        setup = ["super().__init__()", *(f"self.{name} = {name}" for name in attributes)]
        constructor = [f"def __init__({', '.join(['self', *attributes])}):", *draft.indented(setup), ""]
        inputs = [variable(graph, item) for item in self.arguments(graph)]
        lines = [
            *constructor * bool(attributes),
            f"@{draft.spell(f'{HELPER}.builds')}",
            f"def forward({', '.join(['self', *inputs])}):",
            *draft.indented(self._body(graph, graph.model)),
        ]
        return [f"class {kind}({draft.spell(f'{HELPER}.LazyLayer')}):", *draft.indented(lines)]
