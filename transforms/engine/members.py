"""Rules for the methods and fields of 1.x objects, which are found by their name and their receiver."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..analysis.dygraph.objects import MethodCall, as_method_call, is_paddle_method
from ..analysis.modules import Module
from ..analysis.project import Project
from ..analysis.values import Made, Value
from .rule import old_name
from .template import declaring_line, template


class Access(NamedTuple):
    """`receiver.name`, as a rule's condition sees it."""

    project: Project
    module: Module
    node: ast.Attribute

    @property
    def receiver(self) -> Value:
        return self.project.value(self.module, self.node.value)

    @property
    def call(self) -> MethodCall | None:
        call = as_method_call(self.module, self.module.source.parents[self.node], self.node.attr)
        return call if call and call.method is self.node else None


@dataclass(frozen=True)
class MemberRule:
    """Make one with `member`."""

    owner: str
    name: str
    new_name: str | None = None
    keywords: Mapping[str, str] = field(default_factory=dict)
    helper: str | None = None
    becomes: str | None = None
    todo: str | None = None
    when: Callable[[Access], object] | None = None
    place: str = field(default_factory=declaring_line, compare=False)

    @property
    def api(self) -> str:
        return f"{self.owner}.{self.name}"

    def applies_to(self, access: Access) -> bool:
        if self.when:
            return bool(self.when(access))
        return self.owner in access.project.apis_near(access.module) and Made(self.owner) in access.receiver


def member(api: str, new_name: str | None = None, **details: Any) -> MemberRule:
    """A rule for a method or field, such as "dygraph.ParallelEnv.nranks". docs/rules.md has the details."""
    owner, _, name = api.rpartition(".")
    rule = MemberRule(old_name(owner), name, new_name, **details)
    for text in filter(None, (rule.becomes, rule.helper and f"fluid_compat.{rule.helper}")):
        template(text).check(["x"])
    return rule


def calls_paddle(access: Access) -> bool:
    """Whether it is a call, on something that Paddle made or of a method that the project does not define."""
    return access.call is not None and (
        any(isinstance(atom, Made) for atom in access.receiver)
        or not access.project.call_graph.targets(access.module, access.node)
    )


def is_not_overridden(access: Access) -> bool:
    """Whether it is a call that no method of the project's own subclasses can take."""
    return access.call is not None and is_paddle_method(access.project, access.call)
