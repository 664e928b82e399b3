"""Builders that no script in sight runs. Each is lifted if it can be, and else stays as it is."""

import ast
import re
from dataclasses import dataclass, field

from ..analysis.modules import Module
from ..analysis.values import Defined, Instance
from ..syntax.binder import default_nodes
from . import obstacles
from .declared import check_together, class_name
from .draft import Draft
from .effects import Effects
from .operations import HELPER, LAZY, STATIC
from .sublayers import NotDeclarable
from .survey import HeldBack, Survey
from .widths import Blueprint, Reader


@dataclass
class Library:
    """`units` is the code that can run eagerly, and `roots` the builders in it that no other one calls."""

    units: list[Defined] = field(default_factory=list)
    roots: list[Defined] = field(default_factory=list)
    held: list[HeldBack] = field(default_factory=list)


def _functions(survey: Survey, module: Module) -> list[ast.FunctionDef]:
    found = []
    for node in module.source.tree.body:
        if isinstance(node, ast.ClassDef) and "paddle.nn.Layer" not in survey.call_graph.outside_bases(
            Instance(module, node)
        ):
            found += [method for method in node.body if isinstance(method, ast.FunctionDef)]
        elif isinstance(node, ast.FunctionDef):
            found.append(node)
    return found


def _is_static_layer(api: str) -> bool:
    return api.startswith(f"{STATIC}.nn.") or (api in LAZY and api.startswith(HELPER))


def survey_library(survey: Survey, effects: Effects, busy: set[ast.AST]) -> Library:
    """`busy` is the code that the drivers have dealt with."""
    library, builders = Library(), []
    verdicts: dict[ast.AST, HeldBack | None] = dict.fromkeys(busy)
    static: dict[ast.AST, bool] = {}
    for module in survey.own_modules:
        for function in _functions(survey, module):
            reached = [] if function in busy else survey.reached(module, [function])
            for unit in reached:
                if unit.node not in static:
                    static[unit.node] = any(
                        _is_static_layer(api) for _, api in survey.references(unit.module, unit.node)
                    )
            if not any(static[unit.node] for unit in reached):
                continue
            for unit in reached:
                if unit.node not in verdicts:
                    verdicts[unit.node] = _obstacle(survey, effects, unit)
            if held := next(filter(None, (verdicts[unit.node] for unit in reached)), None):
                library.held += [held] * (held not in library.held)
            else:
                builders.append(Defined(module, function))
                library.units += [unit for unit in reached if unit.node not in busy]
    library.units = list(dict.fromkeys(library.units))
    called = {other for unit in builders for other in survey.mentioned(unit.module, unit.node)}
    library.roots = [unit for unit in builders if unit not in called]
    return library


def _obstacle(survey: Survey, effects: Effects, unit: Defined) -> HeldBack | None:
    try:
        obstacles.check(survey, unit)
        effects.check_repeatable(unit, None)
        if survey.computes(unit.module, unit.node):
            effects.to_run_once(unit.module, unit.node)
    except HeldBack as held:
        return held
    return None


def is_function(unit: Defined) -> bool:
    return unit.module.source.parents[unit.node] is unit.module.source.tree


def blueprints(survey: Survey, reader: Reader, roots: list[Defined]) -> list[Blueprint]:
    """Only a convolution says what rank its input has."""
    plans = []
    for root in roots:
        function = root.node
        if not isinstance(function, ast.FunctionDef) or not is_function(root) or not function.args.args:
            raise NotDeclarable
        first, *others = function.args.args
        plan = reader.read(root.module, function, function.body, {first.arg: (None, None, None, None)})
        leading = plan
        while leading.sublayers and (call := next(iter(leading.sublayers))) in leading.children:
            leading = leading.children[call]
        options = plan.constructor_names() | set(default_nodes(function.args))
        if [layer.kind for layer in leading.sublayers.values()][:1] != ["Conv2D"] or any(
            p.arg not in options for p in others
        ):
            raise NotDeclarable
        plans.append(plan)
    check_together(survey, plans)
    return plans


def wrap_function(draft: Draft, function: ast.FunctionDef) -> None:
    """A Layer round a builder function, which stays as it is."""
    _add_class(draft, function, class_name(function.name), _forward(draft, function, function.name, 0))


def wrap_class(draft: Draft, builder: ast.ClassDef, entry: ast.FunctionDef) -> None:
    """A Layer that is given an object of a class which cannot be a Layer itself."""
    callee = f"{draft.spell(f'{HELPER}.fresh')}(self.builder)" + f".{entry.name}" * (entry.name != "__call__")
    constructor = [
        "def __init__(self, builder):",
        *draft.indented(["super().__init__()", "self.builder = builder"]),
    ]
    _add_class(draft, builder, builder.name, [*constructor, "", *_forward(draft, entry, callee, 1)])


def _forward(draft: Draft, function: ast.FunctionDef, callee: str, skipped: int) -> list[str]:
    arguments = function.args
    passed = [a.arg for a in [*arguments.posonlyargs, *arguments.args]] + [
        f"*{a.arg}" for a in [arguments.vararg] if a
    ]
    passed += [f"{a.arg}={a.arg}" for a in arguments.kwonlyargs] + [
        f"**{a.arg}" for a in [arguments.kwarg] if a
    ]
    header = re.split(r", (?=\*{0,2}\w+(?:=|:|, |$))", ast.unparse(arguments))
    return [
        "@" + draft.spell(f"{HELPER}.builds"),
        *draft.call_lines("def forward", ["self", *header[skipped:]], 1, ":"),
        *draft.indented(draft.call_lines(f"return {callee}", passed[skipped:], 2)),
    ]


def _add_class(draft: Draft, after: ast.stmt, wish: str, body: list[str]) -> None:
    header = f"class {draft.unused_name(wish, f'{wish}Layer')}({draft.spell(f'{HELPER}.LazyLayer')}):"
    draft.put_after(after, lambda: ["", "", header, *draft.indented(body)])
