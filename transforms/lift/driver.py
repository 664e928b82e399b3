"""Follows a driver from its graph to every place that runs, feeds, saves or loads it."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..analysis.callers import passed_for, takes_self
from ..analysis.modules import Module
from ..analysis.values import Defined, is_tensor
from ..syntax.binder import literal
from .graphs import PROGRAM_GUARD, SCOPE_GUARD, Graph, Graphs
from .meanings import (
    DATA_LOADER,
    FROM_GENERATOR,
    Batch,
    DefaultStartup,
    Executor,
    Given,
    Input,
    Listing,
    Loader,
    Meaning,
    Mixed,
    Program,
    Rate,
    Result,
    Strategy,
    inputs_in,
)
from .operations import EXECUTORS, STATIC, Kind, kind_of, why_static
from .survey import DEFINITIONS, HeldBack, loads, method_call, stores

FEEDER = "paddle.base.DataFeeder"
_RUN = (
    "program=None, feed=None, fetch_list=None, feed_var_name='', fetch_var_name='', scope=None, "
    "return_numpy=True, use_program_cache=False, use_prune=False"
)
_PARALLEL_RUN = "fetch_list, feed=None, feed_dict=None, return_numpy=True"
_MINIMIZE = "loss, startup_program=None, parameters=None, no_grad_set=None"
_IN_FOLDER = "executor, dirname, main_program=None, vars=None, predicate=None, filename=None"
# For each, whether it saves, and its parameters
_CHECKPOINTS = {
    "paddle.distributed.io.save_persistables": (True, "executor, dirname, main_program=None, filename=None"),
    "paddle.distributed.io.load_persistables": (False, "executor, dirname, main_program=None, filename=None"),
    f"{STATIC}.save_vars": (True, _IN_FOLDER),
    f"{STATIC}.load_vars": (False, _IN_FOLDER),
    f"{STATIC}.save": (True, "program, model_path"),
    f"{STATIC}.load": (False, "program, model_path, executor=None, var_list=None"),
}
_SET_CLIP = "paddle.nn.clip.set_gradient_clip"
_LOADER_METHODS = ("set_batch_generator", "set_sample_list_generator", "set_sample_generator", "close")


@dataclass(frozen=True)
class Step:
    """A function that does what one kind of `exe.run` did. `fetches` is code over the graph's variables."""

    graph: Graph
    trains: bool
    for_test: bool
    moves_rate: bool
    fetches: tuple[str, ...]
    as_numpy: bool
    # The inputs that it is given; None where a dict that is out of sight holds them.
    fed: tuple[Input, ...] | None
    is_positional: bool


@dataclass(frozen=True)
class Run:
    step: Step
    feed: ast.expr | None
    values: tuple[ast.expr, ...]


@dataclass(frozen=True)
class Checkpoint:
    saves: bool
    path: ast.expr
    is_folder: bool
    with_optimizer: bool


# What a call needs from the driver's scope: a step, "model" or "optimizer".
Need = Step | str
# A call, and which of its needs is meant
Key = tuple[ast.Call, object]


@dataclass(eq=False)
class Visit:
    """The driver's own code, or one call of a function that it runs."""

    module: Module
    scope: ast.AST
    given: Given
    needs: dict[Key, Need] = field(default_factory=dict)
    calls: dict[ast.Call, "Visit"] = field(default_factory=dict)


class Driver:
    def __init__(self, graphs: Graphs) -> None:
        self.graphs, self.survey, self.module = graphs, graphs.survey, graphs.module
        self.meanings = graphs.meanings
        self.visits: list[Visit] = []
        self.runs: dict[ast.Call, list[Run]] = {}
        self.checkpoints: dict[ast.Call, Checkpoint] = {}
        self.optimizers: list[tuple[Module, ast.Call]] = []
        self.feeders: list[tuple[Module, ast.Call]] = []
        self.loaders: list[tuple[Module, ast.Call]] = []
        self.executors: list[tuple[Module, ast.Call]] = []
        self.seeds: dict[ast.Assign, Module] = {}
        self.erased: dict[ast.stmt, Module] = {}
        # Statements that only carry inputs, and the places that hand inputs to a function
        self.input_carriers: dict[ast.stmt, Module] = dict.fromkeys(graphs.declarations, graphs.module)
        self.clips: list[ast.Assign | ast.Expr] = []
        self.keeps_inputs = False
        self._startups: list[tuple[Visit, ast.Call]] = []
        self._understood: set[ast.AST] = set()
        self._stack: list[ast.AST] = []
        self.minimize, self.trained, self.loss = self._find_minimize()
        self.root = self._visit(graphs.module, graphs.scope, {})
        for function in self._unvisited_closures():
            self._visit(graphs.module, function, {})
        self._check_order()

    def _find_minimize(self) -> tuple[ast.stmt | None, Graph | None, str]:
        module = self.module
        found = [
            f
            for statement in self.graphs.body
            for n in ast.walk(statement)
            if (f := method_call(n, "minimize"))
        ]
        if not found:
            return None, None, ""
        call, statement = found[-1][0], module.source.parents[found[-1][0]]
        if len(found) > 1:
            raise HeldBack(module, call, "several optimizers share the parameters")
        is_unused = isinstance(statement, ast.Assign) and not any(
            module.scopes.uses.get(n) for t in statement.targets for n in ast.walk(t)
        )
        if statement not in self.graphs.body or not (isinstance(statement, ast.Expr) or is_unused):
            raise HeldBack(module, call, "`minimize` stands under a condition, or what it returns is used")
        given = self.survey.arguments(module, call, _MINIMIZE)
        loss = self.meanings.of(module, given["loss"], {})
        if {"parameters", "no_grad_set"} & set(given):
            raise HeldBack(module, call, "`minimize` chooses parameters by their names in the graph")
        assert isinstance(statement, ast.stmt)
        self._understood.update(given.values())
        graph = self._graph_of(loss) if isinstance(loss, Result) else self.graphs.graph_at(statement)
        if isinstance(loss, Result):
            return statement, graph, self._fetch(module, call, graph, loss)
        if self.survey.makes_layers(module, given["loss"]):
            raise HeldBack(module, call, "layers are made inside the call of `minimize`")
        for name in loads(given["loss"]):
            if isinstance(self.meanings.of(module, name, {}), Result):
                self._fetch(module, call, graph, Result(name))
        return statement, graph, ast.unparse(given["loss"])

    def _graph_of(self, result: Result) -> Graph:
        name = next(node for node in ast.walk(result.node) if isinstance(node, ast.Name))
        holders = set(self.module.source.ancestors(self.module.scopes.reaching[name][0]))
        return next((g for g in self.graphs.all if holders.intersection(g.statements)), self.graphs.all[0])

    def module_of(self, call: ast.Call) -> Module:
        return next(visit.module for visit in self.visits if call in visit.module.source.parents)

    def fetched_names(self, graph: Graph) -> set[str]:
        texts = [
            text
            for runs in self.runs.values()
            for run in runs
            if run.step.graph is graph
            for text in run.step.fetches
        ]
        return names_in(texts + [self.loss] * (graph is self.trained))

    def has_modes(self, graph: Graph) -> bool:
        """Whether it computes something else in train mode."""
        units = self.survey.reached(self.module, graph.model)
        return any(
            api.endswith(("dropout", "batch_norm"))
            for u in units
            for _, api in self.survey.references(u.module, u.node)
        )

    def drops(self, module: Module, node: ast.AST) -> bool:
        """Whether it is an argument that eager code leaves out."""
        calls = {call for _, call in [*self.executors, *self.feeders, *self.loaders]}
        parent = module.source.parents[node]
        return (module.source.parents[parent] if isinstance(parent, ast.keyword) else parent) in calls

    def _unvisited_closures(self) -> Iterator[ast.FunctionDef]:
        """Callbacks, which can run the graph without any call of them being in sight."""
        for node in ast.walk(self.graphs.scope):
            if isinstance(node, ast.FunctionDef) and all(visit.scope is not node for visit in self.visits):
                if any(self.meanings.of(self.module, name, {}) for name in loads(node)):
                    yield node

    def _visit(self, module: Module, scope: ast.AST, given: Given) -> Visit:
        visit = Visit(module, scope, given)
        self.visits.append(visit)
        self._stack.append(scope)
        is_root = scope is self.graphs.scope
        built = {statement for graph in self.graphs.all for statement in graph.statements}
        for statement in self.graphs.body if is_root else getattr(scope, "body", []):
            if statement in built:
                self._check_graph_statement(statement)
            elif statement not in self.graphs.declarations:
                self._walk(visit, statement)
        self._stack.pop()
        return visit

    def _check_graph_statement(self, statement: ast.stmt) -> None:
        own = next(graph for graph in self.graphs.all if statement in graph.statements)
        for name in loads(statement):
            meaning = self.meanings.of(self.module, name, {})
            is_foreign = (
                isinstance(meaning, Result)
                and self._graph_of(meaning) is not own
                and any(b in self.meanings.results for b in self.module.scopes.reaching[name])
            )
            is_foreign = is_foreign or (isinstance(meaning, Input) and meaning not in own.inputs)
            makers = [self.module.source.statement(binding) for binding in self.module.scopes.reaching[name]]
            is_own_list = isinstance(meaning, Listing) and all(maker in own.statements for maker in makers)
            if is_foreign or not (meaning is None or is_own_list or isinstance(meaning, Input | Result)):
                raise HeldBack(
                    self.module,
                    name,
                    f"the graph is built from `{name.id}`, which is not one of its own tensors",
                )

    def _of(self, visit: Visit, node: ast.expr | None) -> Meaning | None:
        return None if node is None else self.meanings.of(visit.module, node, visit.given)

    def _walk(self, visit: Visit, node: ast.AST) -> None:
        if node in self._understood or isinstance(node, DEFINITIONS):
            return
        if isinstance(node, ast.Assign | ast.Expr) and self._only_carries(visit, node):
            return
        if isinstance(node, ast.Call) and self._understand(visit, node):
            return
        if isinstance(node, ast.expr) and (api := self.survey.api(visit.module, node)):
            if kind_of(api) in (Kind.NEEDS_GRAPH, Kind.INPUT, Kind.LAYER):
                raise HeldBack(
                    visit.module,
                    node,
                    why_static(api)
                    if kind_of(api) is Kind.NEEDS_GRAPH
                    else f"{api} is called under a condition, or away from the rest of the graph",
                )
            for unit in self.survey.reached(visit.module, [node])[1:]:
                if (
                    self.survey.own_kinds(unit.module, unit.node) & {Kind.NEEDS_GRAPH, Kind.LAYER}
                    and "Dataset" not in api
                ):
                    raise HeldBack(visit.module, node, why_static(api))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            self._check_use(visit, node)
        else:
            for child in ast.iter_child_nodes(node):
                self._walk(visit, child)

    def _check_use(self, visit: Visit, name: ast.Name) -> None:
        meaning, user = self._of(visit, name), visit.module.source.parents[name]
        if meaning is None:
            return
        taker = self.survey.called(
            visit.module, visit.module.source.parents[user] if isinstance(user, ast.keyword) else user
        )
        is_listed = isinstance(meaning, Listing) and (
            not taker or taker.startswith("builtins.") or taker.endswith("Dataset")
        )
        if inputs_in(meaning) and (is_listed or getattr(user, "attr", None) in ("name", "shape")):
            self.keeps_inputs = True
        elif isinstance(meaning, Rate) and isinstance(user, ast.keyword | ast.Call | ast.Return | ast.Tuple):
            pass  # obstacles.check_schedules has seen to what takes it.
        elif isinstance(meaning, Loader) and self._is_loader_use(visit, name):
            pass
        else:
            what = (
                "depends on the path taken"
                if isinstance(meaning, Mixed)
                else "is used in a way that only a graph allows"
            )
            shown = user if isinstance(user, ast.Attribute) else name
            raise HeldBack(visit.module, name, f"`{ast.unparse(shown)}` {what}")

    def _is_loader_use(self, visit: Visit, node: ast.expr) -> bool:
        module, parents = visit.module, visit.module.source.parents
        user = parents[node]
        if isinstance(user, ast.Attribute):
            return user.attr in _LOADER_METHODS
        if isinstance(user, ast.Call) and self.survey.called(module, user) == "builtins.enumerate":
            return isinstance(getattr(parents[user], "target", None), ast.Tuple)
        if isinstance(user, ast.expr):
            return isinstance(self._of(visit, user), Loader | Batch) and self._is_loader_use(visit, user)
        targets = (
            [user.target]
            if isinstance(user, ast.For | ast.comprehension)
            else getattr(user, "targets", [None])
        )
        return all(isinstance(target, ast.Name) for target in targets)

    def _only_carries(self, visit: Visit, statement: ast.Assign | ast.Expr) -> bool:
        """Whether eager code has no use for the statement."""
        module, value = visit.module, statement.value
        targets = statement.targets if isinstance(statement, ast.Assign) else []
        values = (
            value.elts
            if isinstance(value, ast.Tuple) and targets and isinstance(targets[0], ast.Tuple)
            else [value]
        )
        meanings = [self._of(visit, item) for item in values]
        owners = [self._of(visit, t.value) if isinstance(t, ast.Attribute) else None for t in targets]
        is_plain = not any(
            isinstance(part, ast.Attribute | ast.Subscript) for t in targets for part in ast.walk(t)
        )
        closes = (found := method_call(value, "close")) and isinstance(self._of(visit, found[1]), Executor)
        if targets and all(
            isinstance(o, Program | DefaultStartup) and getattr(t, "attr", "") == "random_seed"
            for o, t in zip(owners, targets, strict=True)
        ):
            assert isinstance(statement, ast.Assign)
            self.seeds[statement] = module
        elif (
            is_plain
            and all(map(inputs_in, meanings))
            and Kind.INPUT not in self.survey.own_kinds(module, value)
        ):
            self.input_carriers[statement] = module
        elif self.survey.called(module, value) == _SET_CLIP and statement in self.graphs.body:
            self.clips.append(statement)
        elif (
            (is_plain and all(map(is_erased, meanings)))
            or (targets and all(isinstance(owner, Strategy) for owner in owners))
            or closes
            or self.survey.called(module, value) == "paddle.enable_static"
            or (not targets and self._starts_up(visit, value))
        ):
            self.erased[statement] = module
            self._note_executors(module, statement)
        else:
            return False
        return True

    def _note_executors(self, module: Module, root: ast.AST) -> None:
        self.executors += [(module, call) for call in self.survey.calls(module, root, *EXECUTORS)]

    def _starts_up(self, visit: Visit, call: ast.expr) -> bool:
        found = method_call(call, "run")
        if not found or self._of(visit, found[1]) != Executor():
            return False
        given = self.survey.arguments(visit.module, found[0], _RUN)
        program = self._of(visit, given.get("program"))
        is_startup = program == DefaultStartup() or (
            isinstance(program, Program) and program in self._startup_programs()
        )
        if is_startup and set(given) == {"program"}:
            self._startups.append((visit, found[0]))
            return True
        return False

    def _startup_programs(self) -> list[Meaning | None]:
        guards = [
            call
            for guard in self.graphs.guards
            for item in guard.items
            for call in self.survey.calls(self.module, item, PROGRAM_GUARD)
        ]
        named = [self.survey.arguments(self.module, call).get("startup_program") for call in guards]
        return [self.meanings.of(self.module, node, {}) for node in named if node]

    def _understand(self, visit: Visit, call: ast.Call) -> bool:
        """Takes note of a call that has to change. False if its parts are still to be looked at."""
        module, api = visit.module, self.survey.called(visit.module, call)
        if (found := method_call(call, "run")) and isinstance(
            executor := self._of(visit, found[1]), Executor
        ):
            self._note_executors(module, found[1])
            self._run(visit, call, executor)
        elif api in _CHECKPOINTS:
            self._checkpoint(visit, call, *_CHECKPOINTS[api])
        elif api in (FEEDER, FROM_GENERATOR) or (api == DATA_LOADER and self._of(visit, call)):
            self._source(visit, call, api)
        elif kind_of(api) is Kind.OPTIMIZER:
            self.optimizers.append((module, call))
            visit.needs[call, "model"] = "model"
            return False
        elif method_call(call, "minimize") and module.source.parents[call] is not self.minimize:
            raise HeldBack(module, call, "`minimize` is called away from the graph that it trains")
        else:
            return not api and self._follow(visit, call)
        return True

    def _source(self, visit: Visit, call: ast.Call, api: str) -> None:
        module = visit.module
        given = self.survey.arguments(
            module,
            call,
            "" if api == DATA_LOADER else FEEDER_PARAMETERS if api == FEEDER else LOADER_PARAMETERS,
        )
        if not inputs_in(self._of(visit, given.get("feed_list"))):
            raise HeldBack(module, call, "the inputs that this feeds are not in sight")
        if api == FROM_GENERATOR and any(
            literal(given[n]) is not v for n, v in [("iterable", True), ("return_list", False)] if n in given
        ):
            raise HeldBack(
                module, call, "this reader feeds the graph by itself, from a loop that is out of sight"
            )
        (self.feeders if api == FEEDER else self.loaders).append((module, call))
        if api == DATA_LOADER:
            self._walk(visit, given["dataset"])
        else:
            self.keeps_inputs = True

    def _program(self, visit: Visit, call: ast.Call, named: ast.expr | None) -> tuple[Program, Graph]:
        is_default = named is None or literal(named) is None
        program = self.meanings.default_program(visit.module, call) if is_default else self._of(visit, named)
        graph = self.graphs.by_program.get(program.made_by) if isinstance(program, Program) else None
        if not isinstance(program, Program) or graph not in self.graphs.all:
            raise HeldBack(
                visit.module,
                call,
                "which program this call takes is not in sight, or depends on the path taken",
            )
        assert graph
        return program, graph

    def _is_in(self, program: Program, node: ast.AST | None) -> bool:
        """Whether the program has what this statement built, which a clone made earlier has not."""
        if program.clone is None or node is None:
            return node is not None
        if program.clone not in self.module.source.parents or self.module.function_of(
            program.clone
        ) is not self.module.function_of(node):
            return True
        return self.module.source.start(node) < self.module.source.start(program.clone)

    def _trains(self, program: Program, graph: Graph) -> bool:
        return graph is self.trained and not program.for_test and self._is_in(program, self.minimize)

    def _run(self, visit: Visit, call: ast.Call, executor: Executor) -> None:
        module = visit.module
        given = self.survey.arguments(module, call, _PARALLEL_RUN if executor.program else _RUN)
        given = {name: value for name, value in given.items() if literal(value) is not None}
        as_numpy = literal(given["return_numpy"]) if "return_numpy" in given else True
        if unknown := set(given) - {"program", "feed", "fetch_list", "return_numpy", "use_program_cache"}:
            raise HeldBack(module, call, f"`{min(unknown)}=` of this run has no eager form")
        if not isinstance(as_numpy, bool):
            raise HeldBack(module, call, "`return_numpy` of this run is not in sight")
        if executor.program and executor.program.made_by in self.graphs.by_program:
            program, graph = executor.program, self.graphs.by_program[executor.program.made_by]
        else:
            program, graph = self._program(visit, call, given.get("program"))
        if not self._is_in(program, graph.model[-1]):
            raise HeldBack(module, call, "this run takes a clone that was made before the last layer")
        feed = given.get("feed")
        fed, values = self._feed(visit, call, graph, feed)
        trains = self._trains(program, graph)
        schedules = [
            s
            for s in self.graphs.body
            if Kind.SCHEDULE in self.survey.kinds(self.module, s) and self.graphs.graph_at(s) is graph
        ]
        # A test clone of a program that trains already loses the schedule with the optimizer.
        is_pruned = program.for_test and graph is self.trained and self._is_in(program, self.minimize)
        moves_rate = not is_pruned and any(self._is_in(program, statement) for statement in schedules)
        fetches = self._fetches(visit, call, graph, given.get("fetch_list"))
        step = Step(
            graph,
            trains,
            program.for_test,
            moves_rate,
            fetches,
            as_numpy,
            fed,
            isinstance(self._of(visit, feed), Batch),
        )
        self.runs.setdefault(call, []).append(Run(step, feed, values))
        visit.needs[call, "step"] = step

    def _feed(
        self, visit: Visit, call: ast.Call, graph: Graph, feed: ast.expr | None
    ) -> tuple[tuple[Input, ...] | None, tuple[ast.expr, ...]]:
        module, meaning = visit.module, self._of(visit, feed)
        if feed is None:
            raise HeldBack(module, call, "this run is fed by a reader that is out of sight")
        if isinstance(meaning, Batch):
            by_name = {ast.dump(item.name): item for item in graph.inputs if item.name}
            fed = tuple(
                by_name.get(ast.dump(item.name), item) if item.name else item for item in meaning.inputs
            )
            if not set(fed) <= set(graph.inputs):
                raise HeldBack(module, call, "this run is fed by the loader of another program")
            return fed, ()
        if isinstance(feed, ast.Dict) and all(feed.keys):
            keyed = [self._keyed_input(visit, graph, key) for key in feed.keys if key]
            if all(keyed):
                for value in feed.values:
                    self._walk(visit, value)
                return tuple(item for item in keyed if item), tuple(feed.values)
            if all(
                isinstance(literal(name), str)
                for name in [*feed.keys, *(i.name for i in graph.inputs)]
                if name
            ):
                raise HeldBack(module, call, "this run feeds a variable that is no input of its program")
        if isinstance(feed, ast.List | ast.ListComp):
            raise HeldBack(module, call, "this run is fed once for each device")
        self._walk(visit, feed)
        return None, ()

    def _keyed_input(self, visit: Visit, graph: Graph, key: ast.expr) -> Input | None:
        meaning = self._of(visit, key)
        name = meaning.name if isinstance(meaning, Input) else key
        return next(
            (item for item in graph.inputs if item.name and name and ast.dump(item.name) == ast.dump(name)),
            None,
        )

    def _fetches(
        self, visit: Visit, call: ast.Call, graph: Graph, listed: ast.expr | None
    ) -> tuple[str, ...]:
        meaning = self._of(visit, listed)
        if listed is None or literal(listed) in ([], ()):
            return ()
        if isinstance(meaning, Result):
            values = (
                self.survey.value(self.module, meaning.node)
                if meaning.node in self.module.source.parents
                else None
            )
            is_single = values is not None and is_tensor(values)
            return (("" if is_single else "*") + self._fetch(visit.module, call, graph, meaning),)
        if not isinstance(meaning, Listing):
            raise HeldBack(
                visit.module, call, "what this run fetches is not in sight, or is only a name in the graph"
            )
        return tuple(self._fetch(visit.module, call, graph, item) for item in meaning.items)

    def _fetch(self, module: Module, call: ast.Call, graph: Graph, item: Meaning) -> str:
        if isinstance(item, Rate) and graph is self.trained:
            return RATE
        if isinstance(item, Input) and graph.inputs.get(item):
            if not any(
                graph.inputs[item] in self.graphs.written(statement) for statement in graph.statements
            ):
                return graph.inputs[item]
        if isinstance(item, Result) and self._graph_of(item) is graph:
            name = next(node for node in ast.walk(item.node) if isinstance(node, ast.Name))
            binders = [s for s in graph.statements if any(n.id == name.id for n in stores(s))]
            if any(binders[-1] in self.module.source.ancestors(b) for b in self.module.scopes.reaching[name]):
                return ast.unparse(item.node)
        raise HeldBack(
            module, call, "this call takes a variable of another program, or one whose name was used again"
        )

    def _checkpoint(self, visit: Visit, call: ast.Call, saves: bool, parameters: str) -> None:
        module = visit.module
        given = {
            n: v for n, v in self.survey.arguments(module, call, parameters).items() if literal(v) is not None
        }
        only_parameters = "predicate" in given and self.survey.api(module, given["predicate"]).endswith(
            ".is_parameter"
        )
        if {"filename", "vars", "var_list"} & set(given) or (
            "predicate" in parameters and not only_parameters
        ):
            raise HeldBack(
                module, call, "this checkpoint holds chosen variables of the graph, or joins them in one file"
            )
        if not isinstance(module.source.parents[call], ast.Expr):
            raise HeldBack(module, call, "this checkpoint call is part of a larger statement")
        program, graph = self._program(visit, call, given.get("main_program") or given.get("program"))
        path = given.get("dirname") or given["model_path"]
        self._walk(visit, path)
        found = Checkpoint(
            saves, path, "dirname" in given, self._trains(program, graph) and not only_parameters
        )
        if self.checkpoints.setdefault(call, found) != found:
            raise HeldBack(module, call, "this checkpoint call serves several programs")
        visit.needs[call, "model"] = "model"
        if found.with_optimizer:
            visit.needs[call, "optimizer"] = "optimizer"

    def _follow(self, visit: Visit, call: ast.Call) -> bool:
        """Goes into a function of the project, with the meanings of its arguments."""
        callees = [f for f in self.survey.callees(visit.module, call) if f.module in self.survey.own_modules]
        if (
            len(callees) != 1
            or not isinstance(function := callees[0].node, ast.FunctionDef)
            or function in self._stack
        ):
            return False
        given = dict(visit.given)
        handed: list[ast.expr] = []
        for parameter in parameters_of(callees[0]):
            passed = passed_for(callees[0].module, parameter, call)
            if passed is not None and (meaning := self._of(visit, passed)) and not isinstance(meaning, Mixed):
                given[parameter] = meaning
                handed.append(passed)
                self._note_executors(visit.module, passed)
        for child in [call.func, *call.args, *(keyword.value for keyword in call.keywords)]:
            if child not in handed:
                self._walk(visit, child)
        is_closure = any(self.meanings.of(callees[0].module, name, given) for name in loads(function))
        if (
            handed
            or is_closure
            or self.graphs.drives(function)
            or self.survey.kinds(visit.module, call) - {Kind.HARMLESS}
        ):
            inner = visit.calls[call] = self._visit(callees[0].module, function, given)
            visit.needs.update({(call, key): need for key, need in inner.needs.items()})
        return True

    def _optimizer_calls(self) -> set[ast.Call]:
        return {
            call for call in self.root.calls if Kind.OPTIMIZER in self.survey.kinds_run_by(self.module, call)
        }

    def _check_order(self) -> None:
        """The parameters must be set up once, before anything else is done with them."""
        module, source = self.module, self.module.source
        if not self.runs and not self.checkpoints:
            raise HeldBack(
                module, self.graphs.all[0].statements[0], "the code that runs this graph is out of sight"
            )
        if not self._startups and all(checkpoint.saves for checkpoint in self.checkpoints.values()):
            raise HeldBack(
                module, self.graphs.all[0].statements[0], "this graph takes its parameters from another one"
            )
        uses = [
            source.start(call)
            for (call, _), need in self.root.needs.items()
            if isinstance(need, Step) or call in self.checkpoints
        ]
        for visit, call in self._startups:
            repeats = any(isinstance(a, ast.For | ast.While) for a in visit.module.source.ancestors(call))
            if repeats or (visit is self.root and uses and source.start(call) > min(uses)):
                raise HeldBack(visit.module, call, "this run sets the parameters back to their start")
        places = [
            call
            for call, _ in self.root.needs
            if call in self.runs
            or call in self.checkpoints
            or (call in self.root.calls and call not in self._optimizer_calls())
        ]
        places += [call for visit, call in self._startups if visit is self.root]
        for guard in self.graphs.guards:
            if any(self.survey.calls(module, item, SCOPE_GUARD) for item in guard.items):
                if not all(guard in source.ancestors(place) for place in places):
                    raise HeldBack(module, guard, "this scope holds a second set of the parameters")
        built = [statement for graph in self.graphs.all for statement in graph.statements]
        last = max([*built, self.minimize or built[0]], key=source.start)
        if uses and min(uses) < source.end(last):
            raise HeldBack(module, last, "the graph is extended after it has been run or loaded")


RATE = "<rate>"
FEEDER_PARAMETERS = "feed_list, place, program=None"
LOADER_PARAMETERS = (
    "feed_list=None, capacity=None, use_double_buffer=True, iterable=True, return_list=False, "
    "use_multiprocess=False, drop_last=True"
)


def names_in(fetches: Iterable[str]) -> set[str]:
    return {name.id for text in fetches if text != RATE for name in loads(ast.parse(f"[{text}]"))}


def is_erased(meaning: Meaning | None) -> bool:
    """Whether eager code has no value for it."""
    if isinstance(meaning, Listing):
        return not inputs_in(meaning)
    return isinstance(meaning, Executor | Program | DefaultStartup | Strategy | Result)


def parameters_of(function: Defined) -> list[ast.arg]:
    assert isinstance(function.node, ast.FunctionDef)
    arguments = function.node.args
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs][
        takes_self(function.module, function.node) :
    ]
