"""All the rules of a run, by what they are for."""

from collections.abc import Iterable
from dataclasses import replace

from ..analysis.project import Api
from ..analysis.values import UNKNOWN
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

    def for_analysis(self) -> dict[str, Api]:
        return {api: Api(r.mode, (lambda call: UNKNOWN) if r.todo else r.gives) for api, r in self.items()}
