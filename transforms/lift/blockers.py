"""What the runner cannot do with the numbers of the static program."""

import ast
import re
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import PurePath

from ..analysis.modules import Module
from ..analysis.values import Defined
from ..compat.helpers import runtime_helpers
from ..syntax.binder import NOT_LITERAL, literal
from ..syntax.source import walk
from . import branches, obstacles
from .counterparts import COUNTERPARTS, HELPER
from .effects import Effects
from .marks import NOT_ON_PADDLE_3
from .operations import LAYER_HELPER, MODE_SWITCHES, Kind, kind_of, why_static
from .roles import evaluated
from .sections import Sections
from .survey import HeldBack, Survey, method_call, root_name

_RAW_OPERATORS = ("append_op", "_insert_op", "_prepend_op", "_remove_op")
_METHODS = {
    **dict.fromkeys(
        [*_RAW_OPERATORS, "create_var", "_clone_variable", "_rename_var", "_remove_var", "_prune"],
        "edits the operators of a graph",
    ),
    **dict.fromkeys(["train_from_dataset", "infer_from_dataset"], "runs a graph on a Dataset"),
    "_set_error_clip": "clips a gradient in the graph",
    "decorate_sample_generator": "belongs to a reader that was not migrated",
}
_FIELDS = ("desc", "ops", "op", "blocks")
_AUTOMATIC_NAME = re.compile(r"[\w.]*tmp_\d+(@GRAD)?")
_OTHER_SETUP = re.compile(
    r"fp16|float16|(^|_)(amp|ema|dali|dgc)($|_)|distribut|num_trainers|trainer_count|nccl"
)
_OF_THE_RUNNER = {*COUNTERPARTS.values(), *(f"{HELPER}.{n}" for n in ("section", "deferred", "NamedBatches"))}
_IMPORTS_BY_NAME = ("importlib.import_module", "builtins.__import__", "imp.load_source")


def optional_branch(statement: ast.AST) -> list[ast.stmt]:
    """The branch of an `if` that only float16, averaged weights or several machines take."""
    if not isinstance(statement, ast.If):
        return []
    test, is_negated = statement.test, False
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test, is_negated = test.operand, True
    conditions = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
    for condition in conditions:
        if isinstance(condition, ast.Compare) and isinstance(condition.ops[0], ast.Gt):
            condition = condition.left
        word = getattr(condition, "attr", getattr(condition, "id", "")).lower()
        if _OTHER_SETUP.search(word) or (word == "is_local" and len(conditions) == 1):
            return statement.orelse if is_negated != (word == "is_local") else statement.body
    return []


class Blockers:
    def __init__(self, survey: Survey, effects: Effects, paths: Collection[PurePath]) -> None:
        """`paths` are those of all the modules of the project, also outside this group."""
        self._survey, self._effects, self._paths = survey, effects, paths
        self._found: dict[tuple[ast.AST, bool], list[HeldBack]] = {}

    def of(self, unit: Defined, is_repeated: bool) -> list[HeldBack]:
        """`is_repeated` says that the code runs inside a section, and so on every batch."""
        if (unit.node, is_repeated) not in self._found:
            found = [*self._anywhere(unit), *(self._when_repeated(unit) if is_repeated else ())]
            self._found[unit.node, is_repeated] = [HeldBack(unit.module, *pair) for pair in found]
        return self._found[unit.node, is_repeated]

    def _anywhere(self, unit: Defined) -> Iterator[tuple[ast.AST, str]]:
        survey, module = self._survey, unit.module
        for reference, api in survey.references(module, unit.node):
            if reason := self._why_not(module, reference, api):
                yield reference, reason
        for node in walk(unit.node):
            if isinstance(node, ast.Attribute) and not survey.names.candidates(module, node):
                is_own = getattr(node.value, "id", None) == "self"
                if node.attr in _METHODS and not (is_own or obstacles.is_convolution(survey, module, node)):
                    yield node, f"`{node.attr}` {_METHODS[node.attr]}"
                elif node.attr in _FIELDS and not is_own and not self._is_own_field(node.attr):
                    yield node, f"`.{node.attr}` looks into the operators of a graph"
            elif isinstance(node, ast.keyword):
                if reason := _why_not_option(node):
                    yield node.value, reason
            elif isinstance(node, ast.Constant) and _AUTOMATIC_NAME.fullmatch(str(node.value)):
                yield node, f"{node.value!r} is the automatic name of a result in the graph"

    def _is_own_field(self, name: str) -> bool:
        return any(name in module.stored_fields for module in self._survey.own_modules)

    def _why_not(self, module: Module, reference: ast.expr, api: str) -> str | None:
        if api.startswith("paddle.fluid"):
            is_conditional = any(isinstance(a, ast.If | ast.Try) for a in module.source.ancestors(reference))
            return None if is_conditional else f"{api} has not been migrated yet"
        if api in _IMPORTS_BY_NAME and not self._imports_known_module(module, reference):
            return "a module that is imported by name may hold layers, and is out of sight"
        if api == LAYER_HELPER and not obstacles.has_eager_helper(
            self._survey, module, module.source.parents[reference]
        ):
            return "a LayerHelper adds operators to the graph"
        is_base = isinstance(module.source.parents[reference], ast.ClassDef)
        if is_base and (api in COUNTERPARTS or kind_of(api) is Kind.OPTIMIZER):
            return f"a class derives from {api}"
        return None if api == "paddle.nn.Layer" or has_eager_form(api) else why_static(api)

    def _imports_known_module(self, module: Module, function: ast.expr) -> bool:
        """Whether the name starts with a package that imports all its modules anyway."""
        name, modules = (
            next(iter(getattr(module.source.parents[function], "args", ())), None),
            self._survey.modules,
        )
        if isinstance(name, ast.Name) and len(bindings := module.scopes.reaching[name]) == 1:
            name = getattr(module.source.parents[bindings[0]], "value", None)
        start = literal(name.left) if isinstance(name, ast.BinOp) else None
        dotted = start.rpartition(".")[0] if isinstance(start, str) else ""
        base = modules.base_of(module, dotted) if dotted else None
        package = modules.at.get((*base, *dotted.split("."))) if base else None
        if package is None:
            return False
        loaded = {other.path for other in modules.closure(package)}
        return all(path in loaded for path in self._paths if package.path.parent in path.parents)

    def _when_repeated(self, unit: Defined) -> Iterator[tuple[ast.AST, str]]:
        survey, module = self._survey, unit.module
        if survey.computes(module, unit.node):
            for node, root in self._effects.changes(unit):
                scopes = module.scopes
                if all(scopes.scope_of[b] is scopes.module for b in scopes.reaching.get(root, ())):
                    yield node, f"a builder changes the global `{root.id}`, and would do so on every batch"
            try:
                self._effects.to_run_once(module, unit.node)
            except HeldBack as held:
                yield held.node, held.reason
        try:
            branches.check_sizes(survey, unit, (0,))
        except HeldBack as held:
            yield held.node, held.reason
        for node in walk(unit.node):
            if isinstance(node, ast.Call) and (reason := obstacles.why_not_callable(survey, module, node)):
                yield node, reason
            elif isinstance(node, ast.Compare) and _expects_open_size(node):
                yield node, "a builder expects -1 in a shape, where eager code has the real size"
            elif isinstance(node, ast.Attribute):
                if obstacles.stops_gradient_late(survey, module, node):
                    yield node, obstacles.LATE_STOP
                elif obstacles.names_a_parameter(survey, module, node):
                    yield node, f"a parameter is named after `{ast.unparse(node)}`, a name in the graph"

    def of_sections(self, sections: Sections, repeated: set[ast.AST]) -> Iterator[HeldBack]:
        """`repeated` holds the functions that sections call."""
        module, source = sections.module, sections.module.source
        for node in sections.misplaced:
            yield HeldBack(
                module, node, "a tensor is computed in a condition, or in a call that runs a program"
            )
        for section in sections.all:
            if section.call and (reason := obstacles.why_not_callable(self._survey, module, section.call)):
                yield HeldBack(module, section.call, reason)
            for statement in () if section.call else section.statements:
                if not source.stands_alone(statement):
                    yield HeldBack(
                        module, statement, "a statement that has to move shares its line with another"
                    )
                elif self._survey.calls(module, statement, f"{HELPER}.StaticRNN"):
                    yield HeldBack(
                        module, statement, "a StaticRNN is built in a function that also runs programs"
                    )
        yield from self._changed_later(sections, repeated)
        for variable in sections.graph_variables():
            for use in module.scopes.uses.get(variable, ()):
                user = module.function_of(use)
                if user is not module.function_of(variable) and user in repeated:
                    if isinstance(user, ast.FunctionDef) and not method_call(source.parents[use], "append"):
                        yield HeldBack(
                            module, use, f"a builder takes `{use.id}` from outside, not as an argument"
                        )

    def _changed_later(self, sections: Sections, repeated: set[ast.AST]) -> Iterator[HeldBack]:
        """A section keeps its arguments as they were, but its functions read other variables anew."""
        module, scopes = sections.module, sections.module.scopes
        start = min((module.source.start(section.statements[0]) for section in sections.all), default=None)
        for node in evaluated(sections.unit) if start is not None else ():
            is_store = isinstance(getattr(node, "ctx", None), ast.Store)
            if not is_store or module.source.start(node) < (start or 0) or not (root := root_name(node)):
                continue
            bindings = [root] if root is node else scopes.reaching.get(root, ())
            scope = scopes.scope_of[bindings[0]] if bindings else None
            if scope is None or (root is node and len(scope.bindings[root.id]) == 1):
                continue
            for use in (use for binding in bindings for use in scopes.uses.get(binding, ())):
                reader, field = module.function_of(use), getattr(module.source.parents[use], "attr", None)
                if (
                    reader in repeated
                    and reader is not scope.node
                    and (root is node or field == getattr(node, "attr", ""))
                ):
                    yield HeldBack(module, use, f"a builder reads `{ast.unparse(node)}`, which changes later")


def _expects_open_size(comparison: ast.Compare) -> bool:
    """Whether it compares a whole shape with one that has -1. One size is tested in order to serve both."""
    nodes = walk(comparison)
    has_open_shape = any(isinstance(n, ast.Tuple | ast.List) and -1 in map(literal, n.elts) for n in nodes)
    return has_open_shape and any(getattr(node, "attr", None) == "shape" for node in nodes)


def _why_not_option(keyword: ast.keyword) -> str | None:
    value = literal(keyword.value)
    if keyword.arg == "lod_level" and isinstance(value, int) and value > 1:
        return "an input holds sequences of sequences"
    if keyword.arg in ("use_prune", "lazy_mode") and value is not NOT_LITERAL and value:
        return f"`{keyword.arg}` needs a graph"
    return None


@cache
def has_eager_form(api: str) -> bool:
    """A helper has one if all that it uses has one, or if it asks for the mode itself."""
    if api in COUNTERPARTS or api in _OF_THE_RUNNER or api in MODE_SWITCHES or ".unique_name." in api:
        return True
    if kind := kind_of(api):
        return kind is not Kind.NEEDS_GRAPH or api == "paddle.base.core.EOFException"
    name = api.removeprefix(f"{HELPER}.")
    return not (api.startswith(f"{HELPER}.") and _static_parts(name, ()))


def _static_parts(name: str, outer: tuple[str, ...]) -> bool:
    helper = runtime_helpers().get(name)
    if (
        helper is None
        or name in outer
        or name.startswith("lazy_")
        or f"{HELPER}.{name}" in COUNTERPARTS
        or kind_of(f"{HELPER}.{name}") is Kind.LAYER
    ):
        return False
    nodes = walk(helper.node)
    words = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    if "in_dynamic_mode" in words:
        return False
    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    apis = [ast.unparse(n) for n in nodes if isinstance(n, ast.Attribute) and n not in inner]
    return (
        not words.isdisjoint(_METHODS)
        or not all(has_eager_form(api) for api in apis if api.startswith("paddle."))
        or any(_static_parts(other, (*outer, name)) for other in helper.mentions)
    )


def raw_operators(module: Module) -> Iterator[tuple[ast.AST, str]]:
    """Where a Layer appends an operator by its name."""
    for call in module.calls_by_name.get("append_op", ()):
        if ast.unparse(call.func) == "self._helper.append_op":
            yield (
                call,
                f"{NOT_ON_PADDLE_3}a Layer appends an operator. Write it with tensor functions.",
            )
