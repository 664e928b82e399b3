"""How a rule is declared, and what is checked when it loads. docs/rules.md is the guide."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from ..analysis.modes import Mode
from ..analysis.project import Call
from ..analysis.values import Value
from ..signatures import FLUID, OLD, is_legacy
from ..syntax.binder import NOT_LITERAL, Signature, same_value
from .template import RuleError, Template, declaring_line, new_signature, template

Condition = Callable[[Call], bool]
# Gives a reason, or None where there is nothing to say.
Remark = Callable[[Call], str | None]
# Gives a template for a placeholder that is worked out from the call, or None if that cannot be done.
Derivation = Callable[[Call], str | None]


@dataclass(frozen=True)
class Form:
    """One way to write the call. It fits if every parameter that it does not mention is at its default."""

    template: Template
    when: Condition | None = None
    given: Mapping[str, object] = field(default_factory=dict)
    drop: frozenset[str] = frozenset()
    derive: Mapping[str, Derivation] = field(default_factory=dict)

    @property
    def is_conditional(self) -> bool:
        return bool(self.when or self.given or self.derive)

    @property
    def mentions(self) -> set[str]:
        return {*self.template.parameters, *self.given, *self.drop}


class Removed(NamedTuple):
    """A former keyword that is harmless at one value. Any other needs a person."""

    harmless: object
    advice: str


@dataclass(frozen=True)
class Rule:
    """What one 1.x API becomes. Make one with `call`, `moved` or `todo`."""

    api: str
    forms: tuple[Form, ...] = ()
    drop: frozenset[str] = frozenset()
    unsupported: Mapping[str, str] = field(default_factory=dict)
    then_act: bool = False
    scalar: Callable[[Call], bool | None] | None = None
    gives: Callable[[Call], Value] | None = None
    mode: Mode | None = None
    note: str | Remark | None = None
    refuse: Remark | None = None
    eager_todo: str | None = None
    is_a: str | None = None
    todo: str | None = None
    # Keywords from before 1.8, each with its successor, or None if it had no effect
    former_keywords: Mapping[str, str | Removed | None] = field(default_factory=dict)
    # For a name that 1.8.5 lacks
    parameters: str | None = None
    # The rule for code for 2.0 to 2.4, and whether this is such a one
    later: "Rule | None" = None
    is_later: bool = False
    place: str = field(default_factory=declaring_line, compare=False)

    @property
    def signature(self) -> Signature | None:
        return OLD.signature(self.api) if self.parameters is None else Signature.parse(self.parameters)

    def on_2_4(self, *forms: str | Form, **details: Any) -> "Rule":
        """For an API that had changed by 2.4: code for 2.x gets these forms and details instead."""
        options = tuple(option if isinstance(option, Form) else form(option) for option in forms)
        later = replace(self, forms=options or self.forms, is_later=True, **details)
        _check(later)
        return replace(self, later=later)

    def spelled_out(self, parameters: Iterable[str]) -> "Rule":
        """A form that is only a name leaves the arguments as they are. This makes it a call with these."""
        arguments = ", ".join(f"{name}={name}" for name in dict.fromkeys(parameters))
        forms = (
            replace(old, template=template(f"{old.template.text}({arguments})"))
            if old.template.sole_name
            else old
            for old in self.forms
        )
        return replace(self, forms=tuple(forms))


def form(
    text: str,
    when: Condition | None = None,
    *,
    drop: str = "",
    derive: Mapping[str, Derivation] | None = None,
    **given: object,
) -> Form:
    """A template that applies `when` a condition holds and the `given` parameters are these literals."""
    if not isinstance(text, str):
        raise RuleError(f"a form is a string, not {text!r}")
    return Form(template(text), when, given, frozenset(drop.split()), derive or {})


def old_name(api: str) -> str:
    if not isinstance(api, str):
        raise RuleError(f"an API is named by a string, not {api!r}")
    name = OLD.canonical(api if is_legacy(api) else f"{FLUID}.{api}")
    if name not in OLD:
        raise RuleError(f"1.8.5 has no {name}")
    return name


def call(api: str, *forms: str | Form, drop: str = "", **details: Any) -> Rule:
    """A rule that rewrites calls of `api`, such as "layers.relu", into the first of `forms` that fits.

    A form that is only a name takes the same arguments. `drop` lists parameters that have no effect.
    """
    return _checked(old_name(api), forms, drop, details)


def moved(api: str, new: str, **details: Any) -> Rule:
    """A rule for something that has only changed its name."""
    return call(api, new, **details)


def of_other_release(api: str, *forms: str | Form, drop: str = "", **details: Any) -> Rule:
    """`call` for a full name that 1.8.5 lacks. A form that has arguments needs `parameters="x, y=1"`."""
    return _checked(api, forms, drop, details)


def todo(api: str, advice: str, mode: Mode | None = None) -> Rule:
    return Rule(old_name(api), todo=advice, mode=mode)


def _checked(api: str, forms: Iterable[str | Form], drop: str, details: Mapping[str, Any]) -> Rule:
    try:
        if unknown := details.keys() - {known.name for known in fields(Rule)}:
            raise RuleError(f"a rule has no detail `{min(unknown)}`")
        options = tuple(option if isinstance(option, Form) else form(option) for option in forms)
        rule = Rule(api, options, frozenset(drop.split()), **details)
        _check(rule)
    except RuleError as error:
        raise RuleError(f"rule for {api}: {error.reason}") from None
    return rule


def _check(rule: Rule) -> None:
    old = rule.signature
    parameters = set(old.names if old else ())
    covered = {*rule.drop, *rule.unsupported, *["act"] * rule.then_act}
    successors = {new for new in rule.former_keywords.values() if isinstance(new, str)}
    if not rule.forms:
        raise RuleError("it has no form")
    if rule.is_a:
        template(rule.is_a).check(())
    for option in rule.forms:
        option.template.check(parameters | set(option.derive))
        covered |= option.mentions - (set(option.derive) - parameters)
        if new := option.template.sole_name:
            _check_same_arguments(old, new)
            covered |= parameters
        elif old is None:
            raise RuleError("1.8.5 does not show its signature, so it can only be moved")
    if unknown := (covered | successors) - parameters:
        raise RuleError(f"1.8.5 has no parameter `{min(unknown)}` there")
    if lost := parameters - covered:
        raise RuleError(f"the parameter `{min(lost)}` is neither used nor dropped")


def _check_same_arguments(old: Signature | None, name: str) -> None:
    new = new_signature(name)
    if old and new and not takes_same_arguments(old, new):
        raise RuleError(f"{name} takes other arguments or has other defaults: write the call out")


def takes_same_arguments(old: Signature, new: Signature) -> bool:
    """Whether every call that fits `old` means the same to `new`."""
    same_defaults = all(
        name in new.defaults and (value is NOT_LITERAL or same_value(value, new.defaults[name]))
        for name, value in old.defaults.items()
    )
    extra = new.names[len(old.names) :]
    return (
        new.names[: len(old.names)] == old.names and same_defaults and all(n in new.defaults for n in extra)
    )
