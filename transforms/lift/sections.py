"""Turns the statements that built a graph, in code that also drives it, into sections of the runner."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ..analysis.modules import Module
from ..analysis.scopes import bound_name
from ..analysis.values import Defined
from ..syntax.binder import NOT_LITERAL, literal
from ..syntax.code import Code
from ..syntax.source import children, walk
from .counterparts import HELPER
from .draft import Draft
from .operations import INPUTS
from .roles import Roles, evaluated
from .survey import DEFINITIONS, Survey, loads, stores

SECTION = f"{HELPER}.section"
_BLOCKS = (ast.stmt, ast.ExceptHandler, ast.match_case)


@dataclass(frozen=True)
class Section:
    """Statements that become a function. With `call`, it is one call of a function that exists already."""

    statements: tuple[ast.stmt, ...]
    call: ast.Call | None = None


class Sections:
    """Those of one function, or of a module's own code. `misplaced` computes where no section can go."""

    def __init__(self, survey: Survey, roles: Roles, unit: Defined) -> None:
        self._survey, self._roles, self.module, self.unit = survey, roles, unit.module, unit.node
        self.all: list[Section] = []
        self.misplaced: list[ast.AST] = []
        # Functions that only compute, and are called by a statement that may also mean one that drives
        self.called_bare: list[Defined] = []
        self._cut(getattr(unit.node, "body", []))

    def _cut(self, block: Sequence[ast.AST]) -> None:
        run: list[ast.stmt] = []
        between: list[ast.stmt] = []

        def close() -> None:
            self.all += [Section(tuple(run))] * bool(run)
            run.clear()
            between.clear()

        for statement in block:
            if isinstance(statement, DEFINITIONS):
                close()
            elif not isinstance(statement, ast.stmt) or self._is_plain_compound(statement):
                close()
                self._go_into(statement)
            elif not (parts := self._computations(statement)):
                between.append(statement) if run and self._can_repeat(statement) else close()
            elif call := self._sole_call(statement, parts):
                close()
                self.all.append(Section((statement,), call))
            else:
                run += [*between, statement]
                between.clear()
        close()

    def _is_plain_compound(self, statement: ast.stmt) -> bool:
        """Its condition is Python's, so each branch gets its own sections. A `Switch` stays whole."""
        if isinstance(statement, ast.With) and any(
            self._roles.computations(self.module, i) for i in statement.items
        ):
            return False
        return any(isinstance(child, _BLOCKS) for child in children(statement))

    def _go_into(self, statement: ast.AST) -> None:
        for _, value in ast.iter_fields(statement):
            parts = value if isinstance(value, list) else [value]
            if parts and isinstance(parts[0], _BLOCKS):
                self._cut(parts)
            else:
                headers = (part for part in parts if isinstance(part, ast.expr | ast.withitem))
                self.misplaced += (c for part in headers for c in self._roles.computations(self.module, part))

    def _computations(self, statement: ast.stmt) -> list[ast.AST]:
        roles, module = self._roles, self.module
        parts = roles.computations(module, statement)
        if not roles.drives(module, statement):
            return parts
        self.misplaced += parts
        calls = (node for node in evaluated(statement) if isinstance(node, ast.Call))
        functions = (f for call in calls for f in roles.run_by(module, call))
        self.called_bare += (f for f in functions if f in roles.computing and f not in roles.driving)
        return []

    def _can_repeat(self, statement: ast.stmt) -> bool:
        """Whether a statement between two that compute can simply run with them."""
        calls = (node for node in walk(statement) if isinstance(node, ast.Call))
        apis = [self._survey.called(self.module, call) for call in calls]
        return isinstance(statement, ast.Assign | ast.AugAssign) and all(
            api in (*INPUTS, "builtins.len", "builtins.int", "paddle.ParamAttr") or ".initializer." in api
            for api in apis
        )

    def _sole_call(self, statement: ast.stmt, parts: list[ast.AST]) -> ast.Call | None:
        call = getattr(statement, "value", None)
        if isinstance(call, ast.Call) and parts == [call]:
            if not any(self._survey.references(self.module, call.func)):
                return call
        return None

    def _is_own(self, section: Section, node: ast.AST) -> bool:
        source = self.module.source
        return source.start(section.statements[0]) <= source.start(node) < source.end(section.statements[-1])

    def parameters(self, section: Section) -> list[str]:
        """The variables that it takes from outside, apart from constants, functions and modules."""
        names = []
        for name in (name for statement in section.statements for name in loads(statement)):
            outside = [b for b in self.module.scopes.reaching.get(name, ()) if not self._is_own(section, b)]
            names += [name.id] * (not self._is_fixed(outside))
        return list(dict.fromkeys(names))

    def _is_fixed(self, bindings: list[ast.AST]) -> bool:
        module = self.module
        if all(isinstance(binding, (*DEFINITIONS, ast.alias)) for binding in bindings):
            return True
        if len(bindings) > 1 or module.scopes.scope_of[bindings[0]] is not module.scopes.module:
            return False
        value = getattr(module.source.parents[bindings[0]], "value", None)
        known = NOT_LITERAL if value is None else literal(value)
        is_bound_once = len(module.scopes.module.bindings[bound_name(bindings[0])]) == 1
        return is_bound_once and isinstance(known, int | float | str | tuple)

    def results(self, section: Section) -> list[str]:
        """The variables that it binds, and that other code or its own next round may read."""
        module, scopes = self.module, self.module.scopes
        scope = scopes.by_node[self.unit]
        is_exported = scope is scopes.module and bool(self._survey.modules.importers[module])
        names = []
        for name in (name for statement in section.statements for name in stores(statement)):
            uses = scopes.uses.get(name, ())
            end = module.source.end(module.source.statement(name))
            is_read = any(not self._is_own(section, use) or module.source.start(use) < end for use in uses)
            is_outer = name.id in scope.declared_outer
            if is_outer or (scopes.scope_of[name] is scope and (is_read or is_exported)):
                names.append(name.id)
        return list(dict.fromkeys(names))

    def graph_variables(self) -> Iterator[ast.Name]:
        """Where a variable is bound to an input, or to what a section gives."""
        for section in self.all:
            yield from (name for statement in section.statements for name in stores(statement))
        for statement in evaluated(self.unit):
            if (
                isinstance(statement, ast.Assign)
                and self._survey.called(self.module, statement.value) in INPUTS
            ):
                yield from stores(statement)

    def write(self, draft: Draft) -> None:
        for section in self.all:
            if section.call:
                draft.rewrite_call(
                    section.call, draft.spell(SECTION), first=[_callee(self.module, section.call)]
                )
            else:
                draft.take_all(section.statements)
                lines = partial(self._function_lines, draft, section, self._name_for(draft, section))
                draft.put_before(section.statements[0], lines, above_comments=True)

    def _name_for(self, draft: Draft, section: Section) -> str:
        nodes = (node for statement in section.statements for node in walk(statement))
        bound = [n for n in nodes if isinstance(n, ast.Name | ast.Attribute) and isinstance(n.ctx, ast.Store)]
        last = [getattr(node, "id", None) or getattr(node, "attr", "") for node in bound[-1:]]
        stem = [*self.results(section), *last, "step"][0].strip("_")
        return draft.unused_name(f"compute_{stem}")

    def _function_lines(self, draft: Draft, section: Section, name: str) -> list[str]:
        parameters, results = self.parameters(section), ", ".join(self.results(section))
        body, last = draft.lines_of(section.statements), section.statements[-1]
        depth = len(draft.source.indent(last)) // 4
        if isinstance(last, ast.Return):
            target = "return "
        else:
            body += [f"return {results}"] * bool(results)
            target = f"{results} = " * bool(results)
        above = draft.source.lines[draft.first_line(section.statements[0]) - 2].rstrip()
        return [
            *[""] * (bool(above) and not above.endswith(":")),
            *draft.call_lines(f"def {name}", parameters, depth, ":"),
            *draft.indented(body),
            "",
            *draft.call_lines(f"{target}{draft.spell(SECTION)}", [name, *parameters], depth),
        ]


def _callee(module: Module, call: ast.Call) -> str:
    return Code.parse(module.source.segment(call.func)).standing_alone().as_argument
