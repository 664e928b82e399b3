"""All the rules of a run, by what they are for."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial

from ..analysis.project import Api, Call
from ..analysis.values import UNKNOWN, Value
from ..syntax.binder import BindError
from .members import MemberRule
from .rule import Rule
from .template import RuleError


class RuleTable(dict[str, Rule]):
    """The rules for APIs by their full names. `members` has those for methods and fields by the last word."""

    def __init__(self, rules: Iterable[Rule | MemberRule]) -> None:
        self.members: dict[str, list[MemberRule]] = {}
        seen: dict[str, Rule | MemberRule] = {}
        for rule in rules:
            if (first := seen.setdefault(rule.api, rule)) is not rule:
                raise RuleError(
                    f"there are two rules for {rule.api}: the other is at {first.place}", rule.place
                )
            if isinstance(rule, Rule):
                self[rule.api] = rule
            else:
                self.members.setdefault(rule.name, []).append(rule)

    def with_own(self, own_rules: Iterable[Rule]) -> "RuleTable":
        """A user's rule decides the new form. What the 1.x API returns, and in which mode, stays known."""
        table = RuleTable(self.values())
        table.members = self.members
        for api, own in RuleTable(own_rules).items():
            known = self.get(api, own)
            table[api] = replace(own, gives=own.gives or known.gives, mode=known.mode)
        return table

    @cached_property
    def for_2_4(self) -> "RuleTable":
        table = RuleTable(rule.later or rule for rule in self.values())
        table.members = self.members
        return table

    def for_analysis(self) -> dict[str, Api]:
        return {api: Api(rule.mode, _gives(rule), partial(_may_stay, rule)) for api, rule in self.items()}


def _gives(rule: Rule) -> Callable[[Call], Value] | None:
    if rule.todo:
        return lambda call: UNKNOWN
    first, later = rule.gives, (rule.later or rule).gives
    if first is later or not (first and later):
        return first
    return lambda call: (later if call.project.ran_on_2_4(call.module) else first)(call)


def _may_stay(rule: Rule, call: ast.Call | None) -> bool:
    if rule.later and _may_stay(rule.later, call):
        return True
    if rule.todo or call is None or rule.signature is None:
        return bool(rule.todo)
    try:
        given = rule.signature.bind(call)
    except BindError:
        return True
    return bool(rule.refuse or rule.eager_todo or given.keys() & rule.unsupported.keys())
