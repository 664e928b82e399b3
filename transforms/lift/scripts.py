"""Decides for each script of a group whether the runner can take it, and lifts those that it can."""

import ast
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

from ..analysis.modules import Module
from ..analysis.values import Defined
from ..compat.placement import HelperHome
from ..syntax.code import literal_code
from ..syntax.source import children, walk
from .blockers import Blockers, has_eager_form, optional_branch
from .builders import run_once
from .conversion import Conversion
from .counterparts import COUNTERPARTS, HELPER
from .draft import Draft
from .drafts import DraftSet
from .effects import Effects
from .marks import NOT_ON_PADDLE_3, STAYS_STATIC
from .operations import EXECUTORS, MODE_SWITCHES, RUNNERS
from .roles import Roles
from .sections import Sections
from .survey import DEFINITIONS, HeldBack, Survey, top_code

_ENABLE_STATIC = "paddle.enable_static"


@dataclass
class Script:
    """`optional` are the blockers that only an option such as float16 would meet."""

    module: Module
    units: list[Defined]
    blockers: list[HeldBack] = field(default_factory=list)
    optional: list[HeldBack] = field(default_factory=list)


class Scripts:
    def __init__(self, survey: Survey, homes: Mapping[PurePath, HelperHome]) -> None:
        self._survey, self._homes = survey, homes
        self._effects, self._roles = Effects(survey), Roles(survey)
        self._blockers = Blockers(survey, self._effects, homes)
        self._required_mentions: dict[ast.AST, list[Defined]] = {}
        self._sections = self._cut_into_sections()
        self._repeated = self._called_by_sections()
        candidates = (
            Script(m, self._own(self._run_by(m))) for m in survey.own_modules if survey.is_script(m)
        )
        self.all = [script for script in candidates if any(map(self._uses_programs, script.units))]
        for script in self.all:
            self._find_blockers(script)
            apis = {api for unit in script.units for _, api in survey.references(unit.module, unit.node)}
            if apis.isdisjoint(MODE_SWITCHES) and not apis.isdisjoint(RUNNERS):
                script.blockers = []  # It was lifted earlier, and is now its owner's.
        self._hold_importers_of_shared_graphs()

    def _own(self, units: Iterable[Defined]) -> list[Defined]:
        return [unit for unit in units if unit.module not in self._survey.helper_modules]

    def _starts(self, script: Module) -> list[Defined]:
        """What runs on import, and the script's own main block."""
        return [
            Defined(module, statement)
            for module in self._survey.modules.closure(script)
            if module not in self._survey.helper_modules
            for statement in top_code(module)
            if module is script or statement not in module.main_guards
        ]

    def _run_by(self, script: Module) -> list[Defined]:
        loaded = set(self._survey.modules.closure(script))
        return _reach(self._starts(script), lambda u: self._survey.mentioned(u.module, u.node), loaded)

    def _uses_programs(self, unit: Defined) -> bool:
        return any(
            api in (*EXECUTORS, *RUNNERS) for _, api in self._survey.references(unit.module, unit.node)
        )

    def _cut_into_sections(self) -> dict[ast.AST, Sections]:
        survey = self._survey
        units = [Defined(module, module.source.tree) for module in survey.own_modules]
        units += sorted(
            self._roles.driving, key=lambda unit: (unit.module.path, unit.module.source.start(unit.node))
        )
        found: dict[ast.AST, Sections] = {}
        for unit in units:
            if unit.node not in found and isinstance(unit.node, ast.Module | ast.FunctionDef):
                found[unit.node] = Sections(survey, self._roles, unit)
                units += found[unit.node].called_bare
        return found

    def _called_by_sections(self) -> dict[ast.AST, Defined]:
        starts = []
        for sections in self._sections.values():
            for section in sections.all:
                if section.call:
                    starts += self._roles.run_by(sections.module, section.call)
                else:
                    starts += (Defined(sections.module, statement) for statement in section.statements)
        reached = _reach(
            starts, lambda u: self._survey.mentioned(u.module, u.node), set(self._survey.own_modules)
        )
        return {unit.node: unit for unit in reached if unit.node not in self._sections}

    def _required_by(self, unit: Defined) -> list[Defined]:
        if unit.node not in self._required_mentions:
            parts = _without_optional_branches(unit.node)
            found = [other for part in parts for other in self._survey.mentioned(unit.module, part)]
            self._required_mentions[unit.node] = found
        return self._required_mentions[unit.node]

    def _find_blockers(self, script: Script) -> None:
        loaded = set(self._survey.modules.closure(script.module)).intersection(self._survey.own_modules)
        required = set(_reach(self._starts(script.module), self._required_by, loaded))
        for unit in script.units:
            found = list(self._blockers.of(unit, unit.node in self._repeated))
            if sections := self._sections.get(unit.node) or self._sections.get(
                unit.module.source.parents[unit.node]
            ):
                moved = (Defined(unit.module, s) for part in sections.all for s in part.statements)
                own = [
                    held
                    for part in moved
                    if part.node in self._repeated
                    for held in self._blockers.of(part, True)
                ]
                own += self._blockers.of_sections(sections, set(self._repeated))
                is_function = sections.unit is unit.node
                found += (
                    h for h in own if is_function or unit.module.function_of(h.node) or _holds(unit, h.node)
                )
            for held in found:
                is_required = unit in required and not _is_in_optional_branch(held.module, held.node)
                (script.blockers if is_required else script.optional).append(held)
        for module in loaded:
            has_references = any(
                self._needs_change(api) for _, api in self._survey.references(module, module.source.tree)
            )
            if has_references and module.path not in self._homes:
                reason = f"{module.path.name} would have to change too, and is not part of this run"
                script.blockers.append(HeldBack(script.module, script.module.source.tree, reason))
            elif has_references and module.path.suffix == ".ipynb":
                reason = "code would have to move between the cells of a notebook"
                script.blockers.append(HeldBack(module, module.source.tree, reason))

    @staticmethod
    def _needs_change(api: str) -> bool:
        return api in COUNTERPARTS or api.startswith("paddle.static.")

    def _loaded(self, are_held: bool) -> set[Module]:
        scripts = [script for script in self.all if bool(script.blockers) == are_held]
        return {module for script in scripts for module in self._survey.modules.closure(script.module)}

    def _hold_importers_of_shared_graphs(self) -> None:
        """A graph that is built on import cannot know yet which kind of script imports it."""
        count = -1
        while count != (count := len(shared := self._loaded(are_held=True))):
            for script in (script for script in self.all if not script.blockers):
                for module in shared.intersection(self._survey.modules.closure(script.module)):
                    on_import = [s for s in top_code(module) if s not in module.main_guards]
                    apis = (api for s in on_import for _, api in self._survey.references(module, s))
                    if module not in self._survey.helper_modules and any(api in COUNTERPARTS for api in apis):
                        reason = (
                            f"{module.path.name} works on a graph on import, and a static script uses it too"
                        )
                        script.blockers.append(HeldBack(script.module, script.module.source.tree, reason))

    def todos(self) -> Iterator[tuple[Module, ast.AST, str]]:
        """One in each script that stays static, with all its blockers, and one at each part that is left."""
        for script in (script for script in self.all if script.module.path in self._homes):
            if script.blockers:
                places: dict[str, dict[str, None]] = {}
                for held in script.blockers:
                    places.setdefault(held.reason, {})[_place(held, script.module)] = None
                causes = (f"{reason} (in {', '.join(list(found)[:3])})" for reason, found in places.items())
                yield script.module, self._anchor(script.module), f"{STAYS_STATIC}{'; '.join(causes)}."
        for held in self._left_in_options():
            message = f"{held.reason}. Only an option of the script needs this: port it to use that."
            yield held.module, _refusal_above(held) or held.node, NOT_ON_PADDLE_3 + message
        loaded = self._loaded(are_held=True) | self._loaded(are_held=False)
        for module, call in dict(self._survey.executors).items():
            if module not in loaded and module.path in self._homes:
                yield module, call, f"{STAYS_STATIC}no script in this run reaches this executor."

    def _left_in_options(self) -> list[HeldBack]:
        """The first blocker of each function that a lifted script reaches only under an option."""
        left: dict[ast.AST, HeldBack] = {}
        for held in (held for script in self.all if not script.blockers for held in script.optional):
            if held.module.path in self._homes and "not been migrated" not in held.reason:
                left.setdefault(held.module.function_of(held.node) or held.node, held)
        return list(left.values())

    def _anchor(self, script: Module) -> ast.AST:
        executors = self._survey.calls(script, script.source.tree, *EXECUTORS)
        return [*executors, *script.main_guards, *top_code(script)][0]

    def lifted_texts(self) -> dict[PurePath, str]:
        survey, drafts = self._survey, DraftSet(self._survey, self._homes)
        eager, static = self._loaded(are_held=False), self._loaded(are_held=True)
        in_use = {unit.node for script in self.all if not script.blockers for unit in script.units}
        # A library function that keeps its static mode has callers that are out of sight.
        for module in eager.intersection(survey.own_modules):
            functions = (module.source.parents[node] for node in self._mode_switches(module))
            if any(isinstance(f, ast.FunctionDef) and f not in in_use for f in functions):
                static.update(survey.modules.closure(module))
        for module in (m for m in survey.own_modules if m in eager and m.path in self._homes):
            draft = drafts(module)
            conversion = Conversion(survey, draft, is_shared=module in static)
            for statement in module.source.tree.body:
                if not (
                    isinstance(statement, ast.ClassDef) and survey.is_in_layer(module, statement.body[0])
                ):
                    conversion.convert(statement)
            for unit in (unit for unit in self._repeated.values() if unit.module is module):
                if module not in static or unit.node in in_use or not isinstance(unit.node, DEFINITIONS):
                    conversion.convert_repeated(unit.node)
                    if survey.computes(module, unit.node):
                        run_once(self._effects, draft, unit.node)
            for sections in self._sections.values():
                if sections.module is module and (
                    module not in static or sections.unit in (*in_use, module.source.tree)
                ):
                    sections.write(draft)
        for held in self._left_in_options():
            _refuse_to_run(drafts(held.module), held)
        self._convert_helpers(drafts, eager)
        self._switch_modes(drafts, eager, in_use)
        return drafts.texts()

    def _convert_helpers(self, drafts: DraftSet, eager: set[Module]) -> None:
        """Helpers that call static layers. Scripts of other groups may share them."""
        survey = self._survey
        starts = [Defined(module, module.source.tree) for module in survey.own_modules if module in eager]
        for unit in _reach(starts, lambda u: survey.mentioned(u.module, u.node), set(survey.modules.all)):
            name = getattr(unit.node, "name", "")
            is_top = unit.module.source.parents.get(unit.node) is unit.module.source.tree
            if unit.module in survey.helper_modules and is_top and has_eager_form(f"{HELPER}.{name}"):
                if any(
                    api.startswith("paddle.static.nn.") or api.endswith(".dropout")
                    for _, api in survey.references(unit.module, unit.node)
                ):
                    Conversion(survey, drafts(unit.module), is_shared=True).convert(unit.node)

    def _mode_switches(self, module: Module) -> list[ast.expr]:
        return [
            node for node, api in self._survey.references(module, module.source.tree) if api in MODE_SWITCHES
        ]

    def _switch_modes(self, drafts: DraftSet, eager: set[Module], in_use: set[ast.AST]) -> None:
        """A static script that left the switch to a module which is now eager makes it itself."""
        survey, switching = self._survey, set()
        for module in survey.own_modules:
            source = module.source
            for node in self._mode_switches(module):
                statement = source.statement(node)
                is_run = not in_use.isdisjoint([statement, *source.ancestors(statement)])
                if module not in eager or not is_run:
                    switching.add(module)
                elif isinstance(statement, ast.FunctionDef):
                    drafts(module).drop_line(node.lineno)
                else:
                    drafts(module).erase(statement)  # type: ignore[arg-type]
        for module in (script.module for script in self.all if script.blockers):
            if module not in switching and not eager.isdisjoint(survey.modules.closure(module)):
                first = module.main_guards[0].body[0] if module.main_guards else top_code(module)[0]
                line = f"{drafts(module).spell(_ENABLE_STATIC)}()"
                drafts(module).put_before(first, [line].copy, above_comments=True)


def _reach(
    starts: list[Defined], mentioned: Callable[[Defined], list[Defined]], among: set[Module]
) -> list[Defined]:
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for unit in found:
        for other in mentioned(unit):
            if other not in seen and other.module in among:
                seen.add(other)
                found.append(other)
    return found


def _refusal_above(held: HeldBack) -> ast.AST | None:
    statement = held.module.source.statement(held.node)
    block = held.module.source.block(statement)
    above = block[: block.index(statement)][-1:]
    return next((n for s in above for n in walk(s) if getattr(n, "attr", "") == "needs_a_graph"), None)


def _refuse_to_run(draft: Draft, held: HeldBack) -> None:
    """Static code can also go wrong quietly in eager mode."""
    statement = draft.source.statement(held.node)
    if (
        isinstance(statement, ast.stmt)
        and not isinstance(statement, DEFINITIONS)
        and not _refusal_above(held)
    ):
        if draft.source.stands_alone(statement) and not draft.source.segment(statement).startswith("elif"):
            reason = literal_code(held.reason, draft.source.quote).text
            draft.lead_with(statement, [f"{draft.spell(f'{HELPER}.needs_a_graph')}({reason})"].copy)


def _place(held: HeldBack, script: Module) -> str:
    """By file and function, which stay the same when lines move."""
    function = getattr(held.module.function_of(held.node), "name", None)
    file = PurePath(os.path.relpath(held.module.path, script.path.parent)).as_posix()
    return f"{file}:{function}" if function else file


def _holds(unit: Defined, node: ast.AST) -> bool:
    return node is unit.node or unit.node in unit.module.source.ancestors(node)


def _without_optional_branches(root: ast.AST) -> Iterator[ast.AST]:
    if not any(map(optional_branch, walk(root))):
        yield root
        return
    for child in children(root):
        if child not in optional_branch(root):
            yield from _without_optional_branches(child)


def _is_in_optional_branch(module: Module, node: ast.AST) -> bool:
    parents = module.source.parents
    return any(
        part in optional_branch(parents.get(part, part)) for part in (node, *module.source.ancestors(node))
    )
