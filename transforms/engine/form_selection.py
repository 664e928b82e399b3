"""Chooses which of a rule's forms a call takes."""

from dataclasses import dataclass

from ..analysis.project import Call
from ..analysis.uses import ignores_rank
from ..syntax.binder import same_value
from .activations import ACTIVATIONS
from .rendering import CallRenderer
from .rule import Form, Rule
from .template import Template

ANY_ACTIVATION = "fluid_compat.activate({}, act)"
KEEP_ONE_DIMENSION = "paddle.atleast_1d({})"


@dataclass(frozen=True)
class SelectedForm:
    """`renderer` is None for a form that is only a new name."""

    form: Form
    renderer: CallRenderer | None


def select_form(rule: Rule, call: Call) -> SelectedForm | None:
    for form in rule.forms:
        if not all(same_value(call.literal(name), value) for name, value in form.given.items()):
            continue
        if form.when and not form.when(call):
            continue
        if form.template.sole_name:
            return SelectedForm(form, None)
        covered = form.mentions | rule.drop | ({"act"} if rule.then_act else set())
        if not all(name in covered or call.is_default(name) for name in call.arguments):
            continue
        derived = {name: text for name, derive in form.derive.items() if (text := derive(call)) is not None}
        if len(derived) == len(form.derive):
            renderer = CallRenderer(_completed(rule, form, call), call, derived)
            if renderer.is_faithful:
                return SelectedForm(form, renderer)
    return None


def _completed(rule: Rule, form: Form, call: Call) -> Template:
    """The form with the activation that follows it, and with shape [1] where 2.x would give []."""
    template = form.template
    if rule.then_act and "act" not in form.mentions and call.literal("act") is not None:
        act = call.literal("act")
        template = template.inside(
            ACTIVATIONS.get(act, ANY_ACTIVATION) if isinstance(act, str) else ANY_ACTIVATION
        )
    is_scalar = rule.scalar(call) if rule.scalar and not template.calls_helper else False
    if is_scalar is False or ignores_rank(call.project, call.module, call.node):
        return template
    return template.inside("{}.reshape([1])" if is_scalar else KEEP_ONE_DIMENSION)
