"""Finds the statements of a driver that built its one program, and splits them into model and step."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..analysis.modules import Module
from ..analysis.values import Instance
from ..syntax.binder import NOT_LITERAL, literal
from .effects import Effects
from .meanings import Input, Listing, Meanings, Program, Rate, Result, inputs_in
from .operations import NAME_GUARD, NAME_SCOPE, STATIC, Kind
from .survey import DEFINITIONS, NeedsRunner, Survey, loads, method_call, root_name, stores

PROGRAM_GUARD = f"{STATIC}.program_guard"
GUARDS = (PROGRAM_GUARD, NAME_GUARD, NAME_SCOPE)
_CONTAINERS = (ast.List, ast.Dict, ast.ListComp)


@dataclass(eq=False)
class Graph:
    """`model` holds the statements that the Layer takes, and `tail` the rest."""

    program: Program
    inputs: dict[Input, str] = field(default_factory=dict)
    statements: list[ast.stmt] = field(default_factory=list)
    model: list[ast.stmt] = field(default_factory=list)
    tail: list[ast.stmt] = field(default_factory=list)


class Graphs:
    """`scope` is the function or module that declares the inputs."""

    def __init__(
        self, survey: Survey, effects: Effects, module: Module, scope: ast.FunctionDef | ast.Module
    ) -> None:
        self.survey, self.effects, self.module, self.scope = survey, effects, module, scope
        self.meanings = Meanings(survey)
        self.guards: list[ast.With] = []
        self.body = list(self._flattened(scope.body))
        self._graph: Graph | None = None
        self.declarations: list[ast.Assign] = []
        self._written: dict[ast.stmt, set[str]] = {}
        self._find_statements()
        self._adopt_plain_statements()
        self._split(self.graph)
        if len([g for g in self.guards for item in g.items if survey.calls(module, item, NAME_GUARD)]) > 1:
            raise NeedsRunner("unnamed layers are counted several times")

    @property
    def graph(self) -> Graph:
        if self._graph is None:
            raise NeedsRunner("the graph is built out of sight")
        return self._graph

    def _flattened(self, block: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
        survey, module = self.survey, self.module
        for statement in block:
            if statement in module.main_guards and isinstance(statement, ast.If):
                yield from self._flattened(statement.body)
            elif isinstance(statement, ast.With) and all(
                survey.called(module, i.context_expr) in GUARDS for i in statement.items
            ):
                self._enter(statement)
                yield from self._flattened(statement.body)
            elif not isinstance(statement, DEFINITIONS):
                yield statement

    def _enter(self, guard: ast.With) -> None:
        self.guards.append(guard)
        for item in guard.items:
            call, api = item.context_expr, self.survey.called(self.module, item.context_expr)
            assert isinstance(call, ast.Call)
            if api == NAME_GUARD and (call.args or call.keywords):
                raise NeedsRunner("this guard gives the parameters a prefix")
            if api == PROGRAM_GUARD:
                program = self.meanings.of(
                    self.module, self.survey.arguments(self.module, call)["main_program"]
                )
                if not isinstance(program, Program) or program.clone:
                    raise NeedsRunner("this guard builds into a program that is a clone, or out of sight")
                self.meanings.guards[guard] = program

    def graph_at(self, node: ast.AST) -> Graph:
        program = self.meanings.default_program(self.module, node)
        self._graph = self._graph or Graph(program)
        if self._graph.program.made_by is not program.made_by:
            raise NeedsRunner("several programs are built")
        return self._graph

    def _find_statements(self) -> None:
        for statement in self.body:
            if self._is_declaration(statement):
                continue
            if self._is_listing(statement) or not self._builds(statement):
                continue
            self._add(statement)
        # A list that the graph does not compute with only names what to feed or fetch.
        while pending := [
            s for s in self.body if self._is_listing(s) and not self._is_taken(s) and self._is_needed(s)
        ]:
            for statement in pending:
                self._add(statement)
                self.meanings.results.difference_update(stores(statement))
            for statement in self.body:
                if (
                    not self._is_taken(statement)
                    and not self._is_listing(statement)
                    and self._builds(statement)
                ):
                    self._add(statement)

    def _is_taken(self, statement: ast.AST) -> bool:
        return statement in self._written or statement in self.declarations

    def _is_declaration(self, statement: ast.stmt) -> bool:
        """Whether it binds inputs to names, by declaring or unpacking them."""
        if not isinstance(statement, ast.Assign) or not inputs_in(
            self.meanings.of(self.module, statement.value)
        ):
            return False
        if any(
            isinstance(part, ast.Attribute | ast.Subscript) for t in statement.targets for part in ast.walk(t)
        ):
            raise NeedsRunner("this input is kept in an object")
        if getattr(statement.value, "attr", None) == "name":
            return False
        declares = Kind.INPUT in self.survey.own_kinds(self.module, statement)
        named = [
            (self.meanings.of(self.module, name), name.id)
            for name in stores(statement)
            if name not in self._loop_names(statement)
        ]
        if not declares and not all(isinstance(meaning, Input) for meaning, _ in named):
            return False
        graph = self.graph_at(statement)
        for meaning, name in named:
            for item in inputs_in(meaning) or ():
                if declares or item in graph.inputs:
                    graph.inputs[item] = graph.inputs.get(item) or (
                        name if isinstance(meaning, Input) else ""
                    )
        self.declarations.append(statement)
        return True

    @staticmethod
    def _loop_names(statement: ast.stmt) -> list[ast.Name]:
        loops = (node for node in ast.walk(statement) if isinstance(node, ast.comprehension))
        return [name for loop in loops for name in stores(loop.target)]

    def _is_listing(self, statement: ast.stmt) -> bool:
        if not isinstance(statement, ast.Assign) or not all(
            isinstance(t, ast.Name) for t in statement.targets
        ):
            return False
        meaning = self.meanings.of(self.module, statement.value)
        is_names = any(getattr(node, "attr", None) == "name" for node in ast.walk(statement.value))
        return isinstance(meaning, Listing) or (is_names and isinstance(meaning, Input | Result))

    def _is_needed(self, listing: ast.stmt) -> bool:
        source = self.module.source
        uses = [use for name in stores(listing) for use in self.module.scopes.uses.get(name, ())]
        return any(self._written.keys() & set(source.ancestors(use)) for use in uses)

    def _builds(self, statement: ast.stmt) -> bool:
        survey, module = self.survey, self.module
        if isinstance(statement, ast.Return | ast.Assert | ast.Raise) or self.drives(statement):
            return False
        if survey.makes_layers(module, statement):
            return True
        if isinstance(statement, ast.Assign) and isinstance(self.meanings.of(module, statement.value), Rate):
            return False
        if isinstance(statement, ast.Assign) and isinstance(
            self.meanings.of(module, statement.value), Input | Result
        ):
            return True
        reads = [name for name in loads(statement) if self._holds_tensors(name)]
        if not reads:
            return survey.computes(module, statement) and not self._is_after_a_run(statement)
        # `{image.name: pixels}` prepares a feed, and `image.shape` may describe one.
        described = [
            n for n in reads if getattr(module.source.parents[n], "attr", None) in ("name", "shape", "dtype")
        ]
        is_about_inputs = all(n in described and inputs_in(self.meanings.of(module, n)) for n in reads)
        return survey.computes(module, statement) or not (is_about_inputs or self._is_after_a_run(statement))

    def _holds_tensors(self, name: ast.Name) -> bool:
        return isinstance(self.meanings.of(self.module, name), Input | Result | Listing)

    def drives(self, statement: ast.stmt) -> bool:
        """Whether it runs, feeds or optimizes a graph, itself or through a function."""
        for unit in self.survey.reached(self.module, [statement]):
            if unit.module in self.survey.own_modules:
                if any(method_call(node, "run", "minimize", "feed") for node in ast.walk(unit.node)):
                    return True
        apis = [api for _, api in self.survey.references(self.module, statement)]
        return any(word in api for api in apis for word in ("DataFeeder", "DataLoader", "Executor", "save_"))

    def _is_after_a_run(self, statement: ast.stmt) -> bool:
        earlier = self.body[: self.body.index(statement)]
        runs = (
            found[0] for other in earlier for node in ast.walk(other) if (found := method_call(node, "run"))
        )
        return any(len(run.args) + len(run.keywords) > 1 for run in runs)

    def _add(self, statement: ast.stmt) -> None:
        graph, module = self.graph_at(statement), self.module
        graph.statements = sorted([*graph.statements, statement], key=module.source.start)
        bound = [name for name in stores(statement) if name not in self._loop_names(statement)]
        self.meanings.results.update(bound)
        self._written[statement] = {name.id for name in bound}
        for name in self._changed_in(statement):
            self._written[statement].add(name.id)
            for binding in module.scopes.reaching[name]:
                made_by = module.source.statement(binding)
                if made_by in self._written:
                    self.meanings.results.add(binding)
                if made_by in self.body and isinstance(made_by, ast.Assign) and not self._is_taken(made_by):
                    self._add_to(graph, made_by)
                elif not self._is_taken(made_by) and not any(
                    map(self._written.__contains__, module.source.ancestors(binding))
                ):
                    raise NeedsRunner(f"building the graph changes `{name.id}`, which is made elsewhere")

    def _add_to(self, graph: Graph, statement: ast.stmt) -> None:
        graph.statements = sorted([*graph.statements, statement], key=self.module.source.start)
        self.meanings.results.update(stores(statement))
        self._written[statement] = {name.id for name in stores(statement)}

    def _changed_in(self, statement: ast.stmt) -> Iterator[ast.Name]:
        """The variables whose objects the statement may change."""
        module = self.module
        for name in loads(statement):
            user = module.source.parents[name]
            while (
                isinstance(user, ast.Attribute | ast.Subscript)
                and isinstance(user.ctx, ast.Load)
                and root_name(user) is name
            ):
                if method_call(module.source.parents[user], "append", "extend", "insert", "update", "pop"):
                    break
                user = module.source.parents[user]
            is_written = isinstance(user, ast.Attribute | ast.Subscript) and root_name(user) is name
            made = [
                getattr(module.source.parents[binding], "value", None)
                for binding in module.scopes.reaching[name]
            ]
            is_handed_empty = isinstance(user, ast.Call | ast.keyword) and any(
                isinstance(v, _CONTAINERS) and not literal(v) for v in made
            )
            owners = [atom for atom in self.survey.value(module, name) if isinstance(atom, Instance)]
            is_used_to_build = any(self.effects.keeps_state(owner) for owner in owners) and name.id != "self"
            if is_written or is_handed_empty or is_used_to_build or isinstance(name.ctx, ast.Store):
                yield name

    def _adopt_plain_statements(self) -> None:
        """Plain statements that only serve the graph go with it, unless they are settings made before it."""
        module = self.module
        for statement in reversed(self.body):
            names = [name for name in stores(statement) if name not in self._loop_names(statement)]
            uses = [
                use
                for name in names
                for use in module.scopes.uses.get(name, ())
                if statement not in module.source.ancestors(use)
            ]
            users = [
                next((a for a in module.source.ancestors(use) if a in self._written), None) for use in uses
            ]
            graphs = {self.graph_at(user) if user else None for user in users}
            if (
                self._is_taken(statement)
                or len(graphs) != 1
                or (graph := graphs.pop()) is None
                or self.drives(statement)
            ):
                continue
            opening = min(
                map(module.source.start, [*graph.statements, *(i.declared_by for i in graph.inputs)])
            )
            is_object = isinstance(statement, ast.Assign) and self._makes_model(statement.value)
            is_setting = (
                isinstance(statement, ast.Assign)
                and names[0].id.isupper()
                and literal(statement.value) is not NOT_LITERAL
            )
            if is_object or (
                module.source.start(statement) > opening and not is_setting and not self._seeds(statement)
            ):
                self._add_to(graph, statement)

    def _seeds(self, statement: ast.stmt) -> bool:
        return any(
            "random" in api for _, api in self.survey.references(self.module, statement)
        ) and not self.effects.acts(self.module, statement)

    def _makes_model(self, value: ast.expr) -> bool:
        owners = [atom for atom in self.survey.value(self.module, value) if isinstance(atom, Instance)]
        return isinstance(value, ast.Call) and any(self.survey.makes_layers(o.module, o.node) for o in owners)

    def lists_inputs(self, statement: ast.stmt) -> bool:
        """Whether it is a list of inputs, which the graph and a loader may both take."""
        names = stores(statement)
        return isinstance(statement, ast.Assign) and all(
            inputs_in(self.meanings.of(self.module, n)) for n in names
        )

    def written(self, statement: ast.stmt) -> set[str]:
        return self._written[statement]

    def needed_for(self, names: Iterable[str], statements: Sequence[ast.stmt]) -> list[ast.stmt]:
        """Those of the statements that these variables depend on."""
        wanted, found = set(names), []
        for statement in reversed(statements):
            if wanted & self._written[statement]:
                found.append(statement)
                wanted |= {name.id for name in loads(statement)}
        return found[::-1]

    def _split(self, graph: Graph) -> None:
        survey, module = self.survey, self.module
        kept: list[ast.stmt] = []
        read: set[str] = set()
        rebound: set[str] = set()
        for statement in reversed(graph.statements):
            reads = {name.id for name in loads(statement)}
            writes = self._written[statement]
            is_stateful = survey.makes_layers(module, statement) or self.effects.acts(module, statement)
            if is_stateful or writes & (read | rebound) or reads & rebound:
                kept.append(statement)
                read |= reads
                rebound |= writes
        graph.model = kept[::-1]
        graph.tail = [statement for statement in graph.statements if statement not in kept]
        if not any(Kind.LAYER in survey.kinds(module, statement) for statement in graph.model):
            raise NeedsRunner("this program has no parameters")
