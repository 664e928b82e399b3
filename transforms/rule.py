"""How a rule is declared, and what is checked when it loads. docs/rules.md is the guide."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from .analysis.modes import Mode
from .analysis.project import Call
from .analysis.values import Value
from .signatures import FLUID, OLD, is_legacy
from .syntax.binder import NOT_LITERAL, Signature, same_value
from .template import RuleError, Template, new_signature, template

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
    mode: Mode = Mode.EITHER
    note: str | Remark | None = None
    refuse: Remark | None = None
    eager_todo: str | None = None
    is_a: str | None = None
    todo: str | None = None

    @property
    def signature(self) -> Signature | None:
        return OLD.signature(self.api)


def form(
    text: str,
    when: Condition | None = None,
    *,
    drop: str = "",
    derive: Mapping[str, Derivation] | None = None,
    **given: object,
) -> Form:
    """A template that applies `when` a condition holds and the `given` parameters are these literals."""
    return Form(template(text), when, given, frozenset(drop.split()), derive or {})


def old_name(api: str) -> str:
    name = OLD.canonical(api if is_legacy(api) else f"{FLUID}.{api}")
    if name not in OLD:
        raise RuleError(f"1.8.5 has no {name}")
    return name


def call(api: str, *forms: str | Form, drop: str = "", **details: object) -> Rule:
    """A rule that rewrites calls of `api`, such as "layers.relu", into the first of `forms` that fits.

    A form that is only a name takes the same arguments. `drop` lists parameters that have no effect.
    """
    rule = Rule(
        old_name(api), tuple(f if isinstance(f, Form) else form(f) for f in forms), frozenset(drop.split())
    )
    rule = replace(rule, **details)  # type: ignore[arg-type]
    try:
        _check(rule)
    except RuleError as error:
        raise RuleError(f"rule for {rule.api}: {error}") from None
    return rule


def moved(api: str, new: str, **details: object) -> Rule:
    """A rule for something that has only changed its name."""
    return call(api, new, drop="", **details)


def todo(api: str, advice: str, mode: Mode = Mode.EITHER) -> Rule:
    return Rule(old_name(api), todo=advice, mode=mode)


def index(rules: Iterable[Rule]) -> dict[str, Rule]:
    by_api: dict[str, Rule] = {}
    for rule in rules:
        if by_api.setdefault(rule.api, rule) is not rule:
            raise RuleError(f"there are two rules for {rule.api}")
    return by_api


def with_own(built_in: Mapping[str, Rule], own_rules: Iterable[Rule]) -> dict[str, Rule]:
    """A user's rule decides the new form. What the 1.x API returns, and in which mode, stays known."""
    rules = dict(built_in)
    for api, own in index(own_rules).items():
        known = built_in.get(api, own)
        rules[api] = replace(own, gives=own.gives or known.gives, mode=known.mode)
    return rules


def _check(rule: Rule) -> None:
    old = rule.signature
    parameters = set(old.names if old else ())
    covered = {*rule.drop, *rule.unsupported, *["act"] * rule.then_act}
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
    if unknown := covered - parameters:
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
