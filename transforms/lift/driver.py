"""Follows a driver from its graph to every place that runs, feeds, saves or loads it."""

import ast
from collections.abc import Iterable, Iterator

from ..analysis.call_graph import passed_for, takes_self
from ..analysis.modules import Module
from ..analysis.values import Defined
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
from .operations import EXECUTORS, Kind, kind_of, why_static
from .runs import CHECKPOINTS, RATE, RUN, Runs, Step, Visit
from .survey import DEFINITIONS, HeldBack, loads, method_call

FEEDER = "paddle.base.DataFeeder"
FEEDER_PARAMETERS = "feed_list, place, program=None"
LOADER_PARAMETERS = (
    "feed_list=None, capacity=None, use_double_buffer=True, iterable=True, return_list=False, "
    "use_multiprocess=False, drop_last=True"
)
_SET_CLIP = "paddle.nn.clip.set_gradient_clip"
_LOADER_METHODS = ("set_batch_generator", "set_sample_list_generator", "set_sample_generator", "close")


class Driver(Runs):
    def __init__(self, graphs: Graphs) -> None:
        super().__init__(graphs)
        self.visits: list[Visit] = []
        self.optimizers: list[tuple[Module, ast.Call]] = []
        self.feeders: list[tuple[Module, ast.Call]] = []
        self.loaders: list[tuple[Module, ast.Call]] = []
        self.executors: list[tuple[Module, ast.Call]] = []
        self.seeds: dict[ast.Assign, Module] = {}
        self.erased: dict[ast.stmt, Module] = {}
        # Statements that only carry inputs, and the places that hand inputs to a function
        self.input_carriers: dict[ast.stmt, Module] = dict.fromkeys(graphs.declarations, graphs.module)
        self.clips: list[ast.Assign | ast.Expr] = []
        self.loader_sources: dict[ast.Call, Module] = {}
        self.keeps_inputs = False
        self._startups: list[tuple[Visit, ast.Call]] = []
        self._stack: list[ast.AST] = []
        self.root = self._visit(graphs.module, graphs.scope, {})
        for function in self._unvisited_closures():
            self._visit(graphs.module, function, {})
        self._check_order()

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
        calls = {call for _, call in [*self.executors, *self.feeders, *self.loaders]} | set(
            self.loader_sources
        )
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
        elif meaning == Rate(is_schedule=True) and isinstance(
            user, ast.keyword | ast.Call | ast.Return | ast.Tuple
        ):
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
            if user.attr.startswith("set_") and isinstance(call := parents[user], ast.Call):
                self.loader_sources[call] = module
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
        given = self.survey.arguments(visit.module, found[0], RUN)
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
        elif api in CHECKPOINTS:
            self._checkpoint(visit, call, *CHECKPOINTS[api])
        elif api in (FEEDER, FROM_GENERATOR) or (api == DATA_LOADER and self._of(visit, call)):
            self._source(visit, call, api)
        elif method_call(call, "_global_learning_rate"):
            raise HeldBack(
                module, call, "the optimizer's variable for the rate is used, and not only fetched"
            )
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


def names_in(fetches: Iterable[str]) -> set[str]:
    return {name.id for text in fetches if text != RATE for name in loads(ast.parse(f"[{text}]"))}


def is_erased(meaning: Meaning | None) -> bool:
    """Whether eager code has no value for it."""
    if isinstance(meaning, Listing):
        return not inputs_in(meaning)
    is_rate = meaning == Rate(is_schedule=False)
    return is_rate or isinstance(meaning, Executor | Program | DefaultStartup | Strategy | Result)


def parameters_of(function: Defined) -> list[ast.arg]:
    assert isinstance(function.node, ast.FunctionDef)
    arguments = function.node.args
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs][
        takes_self(function.module, function.node) :
    ]
