"""The model object of a driver: which class it has, where it is made, and how a step calls it."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from ...analysis.uses import rebinding
from ...analysis.values import Instance
from ...syntax.binder import argument_values
from ...syntax.code import is_effect_free
from ...syntax.editor import Lines
from ...syntax.trees import bound_names, loads, parts_of, read_names, stores
from ..editor import BlockEditor
from ..layers import shapes
from ..layers.builders import make_eager, make_lazy, run_once
from ..layers.classes import ModelClass, attribute_for, wrapper_lines
from ..layers.declared import Declaration, class_name
from ..layers.sublayers import NotDeclarable, known
from ..layers.widths import LayerPlan, plan_layer
from ..operations import Kind
from ..survey import NeedsRunner
from .driver import Driver
from .inputs import Inputs, variable


@dataclass
class Model:
    """`creation` follows the last layer. `call` gives a step the model's results."""

    name: str
    creation: Lines
    call: Lines


class Models:
    def __init__(self, driver: Driver, editor: BlockEditor) -> None:
        self.driver, self.editor, self.survey, self.module = driver, editor, driver.survey, driver.module
        self.graph, self.inputs = driver.graph, Inputs(driver.graph, editor)
        read = read_names(self.graph.model)
        # The inputs that the model takes
        self.arguments = [item for item, name in self.graph.inputs.items() if name in read]

    def _outputs(self) -> list[str]:
        wanted = (self.driver.names_for(run.step) for run in self.driver.runs.values())
        read = read_names([*self.graph.tail, ast.parse(self.driver.loss)]).union(*wanted)
        model, written = self.graph.model, self.graph.written
        bound = [name.id for statement in model for name in stores(statement)]
        changed = [name for statement in model for name in sorted(written[statement])]
        used = [name for name in dict.fromkeys(bound + changed) if name in read and name in changed]
        return used or sorted(written[model[-1]])

    def _outside_names(self) -> list[ast.Name]:
        """The driver's variables that the model reads, except globals that keep their value."""
        module, found = self.module, []
        own = {*self.graph.statements, *self.graph.declarations}
        for name in (name for statement in self.graph.model for name in loads(statement)):
            bindings = module.scopes.reaching[name]
            if not bindings or any(own.intersection(module.source.ancestors(b)) for b in bindings):
                continue
            later = rebinding(module, name)
            if later or module.scopes.scope_of[bindings[0]] is not module.scopes.module:
                found.append(name)
            if later and module.source.start(later) < module.source.start(self.graph.model[-1]):
                raise NeedsRunner(f"`{name.id}` changes while the graph is being built")
        return found

    def _class_name(self) -> str:
        survey = self.survey
        calls = (call for statement in self.graph.model for call in parts_of(statement, ast.Call))
        targets = (target for call in calls for target in survey.call_graph.targets(self.module, call.func))
        at_the_top = (target for target in targets if target.node in target.module.source.tree.body)
        functions = (target for target in at_the_top if isinstance(target.node, ast.FunctionDef))
        builders = {getattr(t.node, "name", "") for t in functions if survey.makes_layers(t.module, t.node)}
        is_whole = len(builders) == 1 and builders != {"build"} and len(self.graph.model) == 1
        return self.editor.unused_name(*([class_name(builders.pop())] if is_whole else []), "Net", "Network")

    def _define(self, lines: Lines) -> None:
        """Before the driver function, or in the place of a graph that is built at the top of the module."""
        source, first = self.module.source, self.graph.model[-1]
        top = next(node for node in (first, *source.ancestors(first)) if source.parents[node] is source.tree)
        assert isinstance(top, ast.stmt)
        if top is first and isinstance(self.graph.scope, ast.Module):
            start = self.graph.declarations[0] if self.graph.declarations[0] in source.tree.body else first
            names = (name for statement in self.graph.model for name in loads(statement))
            read = (binding for name in names for binding in self.module.scopes.reaching[name])
            needed = (b for b in read if b not in self.graph.handles.results)
            needed = (b for b in needed if source.statement(b) not in self.graph.declarations)
            top = first if any(source.start(b) > source.start(start) for b in needed) else start
        self.editor.put_before(top, lambda: ["", "", *lines(), "", ""], above_comments=top is not first)

    def _body(self, statements: Sequence[ast.stmt]) -> list[str]:
        lines, last, outputs = self.editor.lines_of(statements), statements[-1], self._outputs()
        targets = [ast.unparse(target).strip("()") for target in getattr(last, "targets", ())]
        if isinstance(last, ast.Assign) and targets == [", ".join(outputs)]:
            return self.editor.lines_of(statements, returning=last)
        return [*lines, f"return {', '.join(outputs)}"]

    def _call(self, callee: str) -> Lines:
        arguments = ", ".join(variable(self.graph, item) for item in self.arguments)
        return lambda: [f"{', '.join(self._outputs())} = {callee}({arguments})"]

    def layer_plan(self) -> LayerPlan:
        inputs = {variable(self.graph, item): self.inputs.shape(item) for item in self.arguments}
        plan = plan_layer(self.graph.effects, LayerPlan(self.module, self.graph.model, None, inputs))
        if None in plan.needed_sizes.values() or set(self._outputs()) - bound_names(plan.forward):
            raise NotDeclarable
        return plan

    def declared(self, plan: LayerPlan) -> Model:
        editor, model = self.editor, self.graph.model
        name = editor.unused_name("model", "net", "network")
        sizes = {symbol: known(size) for symbol, size in plan.needed_sizes.items()}
        if len(plan.steps) == len(plan.children) == len(model) == 1 and not plan.dropouts:
            (call,) = plan.children
            widths, count = plan.sublayers[call].positional, len(plan.children[call].needed_sizes)
            widths[:count] = [known(shapes.substituted(size, sizes)) for size in widths[:count]]
            whole = Declaration(self.survey, editor, plan)
            whole.call_instead(call, name)
            make_eager(self.survey, editor, model[0])
            return Model(name, lambda: whole.constructor(call, name, 1), lambda: editor.lines_of(model))
        outside = list(dict.fromkeys(node.id for node in self._outside_names()))
        declaration = Declaration(self.survey, editor, plan, outside)
        kind = editor.unused_name("Net", "Network")
        names, arguments = declaration.edit_forward(), [*map(ast.unparse, sizes.values()), *outside]
        self._define(lambda: declaration.lines(kind, names, self._body(plan.forward)))
        call_model = self._call(name)
        return Model(name, lambda: editor.call_lines(f"{name} = {kind}", arguments, 1), call_model)

    def lazy(self, classes: Sequence[ModelClass]) -> Model:
        return self._own_object(classes) or self._wrapper()

    def _own_object(self, classes: Sequence[ModelClass]) -> Model | None:
        """`model = ResNet()` and one `model.net(image)` need no class round them."""
        module, editor = self.module, self.editor
        match self.graph.model:
            case [ast.Assign(targets=[ast.Name() as target, *_]) as made, ast.Assign() as used]:
                every = parts_of(used, ast.Call)
                calls = [c for c in every if self.survey.kinds_run_by(module, c) & {Kind.LAYER, Kind.DROPOUT}]
            case _:
                return None
        is_object = all(isinstance(owner, Instance) for owner in self.survey.value(module, made.value))
        if not (is_object and len(calls) == len(module.scopes.uses.get(target, ())) == 1):
            return None
        call, inputs = calls[0], {variable(self.graph, item): item for item in self.arguments}
        callees = set(self.survey.callees(module, call))
        is_entry = callees and callees <= {entry for found in classes for entry in found.entries}
        options = [value for value in argument_values(call) if getattr(value, "id", None) not in inputs]
        is_simple = all(map(is_effect_free, options)) and read_names(options).isdisjoint(inputs)
        others = (name for name in loads(used) if name.id not in (*inputs, *self.graph.written[used]))
        if not (is_entry and is_simple and all(keyword.arg for keyword in call.keywords)):
            return None
        if ast.unparse(call.func).partition(".")[0] != target.id or any(rebinding(module, n) for n in others):
            return None
        if self.graph.effects.to_run_once(module, used):
            return None
        editor.rewrite_call(call, target.id)
        make_eager(self.survey, editor, used)

        def example(value: ast.expr) -> str:
            item = inputs.get(getattr(value, "id", ""))
            return self.inputs.description(item) if item else editor.text_of(value)

        def creation() -> list[str]:
            arguments = [*map(example, call.args), *(f"{k.arg}={example(k.value)}" for k in call.keywords)]
            return [*editor.lines_of([made]), *editor.call_lines(f"{target.id}.build", arguments, 1)]

        return Model(target.id, creation, lambda: editor.lines_of([used]))

    def _wrapper(self) -> Model:
        editor = self.editor
        name, kind = editor.unused_name("model", "net", "network"), self._class_name()
        outside = self._outside_names()
        attributes = {n.id: "owner" if n.id == "self" else attribute_for(n.id) for n in outside}
        for node in outside:
            editor.rename(node, f"self.{attributes[node.id]}")
        for statement in self.graph.model:
            make_lazy(self.survey, editor, statement)
            run_once(self.graph.effects, editor, statement)
        fields, inputs = [*attributes.values()], [variable(self.graph, item) for item in self.arguments]
        self._define(lambda: wrapper_lines(editor, kind, fields, inputs, self._body(self.graph.model)))

        def creation() -> list[str]:
            examples = [*map(self.inputs.description, self.arguments)]
            made = editor.call_lines(f"{name} = {kind}", list(attributes), 1)
            return made + editor.call_lines(f"{name}.build", examples, 1)

        return Model(name, creation, self._call(name))
