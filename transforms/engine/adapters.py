"""Functions with a 1.x signature, for APIs that are used as values or whose arguments are out of sight.

An adapter is written from its rule's last form, so that the two cannot disagree.
"""

import ast
import builtins
import textwrap
from collections import Counter
from collections.abc import Mapping

from ..analysis.modules import HELPER_MODULE
from ..compat.helpers import Helper, runtime_helpers, runtime_imports
from ..signatures import FLUID
from ..syntax.binder import NOT_LITERAL
from ..syntax.code import Code
from .form_selection import ANY_ACTIVATION, KEEP_ONE_DIMENSION
from .rule import Rule, takes_same_arguments
from .template import FUNCTIONAL, Template, new_signature

_WIDTH = 100


class Adapters:
    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self._short_names = Counter(api.rpartition(".")[2] for api in rules)
        self.helpers: dict[str, Helper] = dict(runtime_helpers())

    def value_of(self, rule: Rule) -> str | None:
        """The dotted name of something that can stand wherever the 1.x API did."""
        if not rule.forms or rule.forms[-1].is_conditional:
            return None
        template = rule.forms[-1].template
        if template.sole_name:
            return template.sole_name
        if rule.then_act and "act" not in template.parameters:
            template = template.inside(ANY_ACTIVATION)
        if rule.scalar and not template.calls_helper:
            template = template.inside(KEEP_ONE_DIMENSION)
        return _passes_through(rule, template) or self._adapter(rule, template)

    def is_class(self, value: str) -> bool:
        """False for our own functions, which cannot be derived from or tested against."""
        helper = self.helpers.get(value.removeprefix(f"{HELPER_MODULE}."))
        return helper is None or isinstance(helper.node, ast.ClassDef)

    def _adapter(self, rule: Rule, template: Template) -> str:
        assert rule.signature
        *owners, name = rule.api.split(".")
        is_shared = self._short_names[name] > 1
        name = f"later_{name}" if rule.is_later else name
        is_taken = name in runtime_helpers() or name in runtime_imports() or hasattr(builtins, name)
        if is_shared or is_taken:
            name = f"{owners[-1]}_{name}"
        usable = {*template.parameters, *rule.drop, *rule.forms[-1].drop}
        parameters: list[str] = []
        for parameter in rule.signature.names:
            default = rule.signature.defaults.get(parameter, NOT_LITERAL)
            if parameter in usable:
                parameters.append(parameter if default is NOT_LITERAL else f"{parameter}={default!r}")
            elif "*" not in parameters:
                parameters.append("*")  # Passing what has no 2.x form must raise, not shift the rest.
        header = _wrapped(f"def {name}(", ", ".join(parameters).removesuffix(", *").replace("'", '"'), "):")
        body = template.render(_inside_helpers, '"', lambda name: Code(name.id))
        callee, bracket, rest = (body.as_atom if "(" in body.text else body.text).partition("(")
        doc = f'    """`{rule.api.removeprefix("paddle.")}`, called as in 1.x."""'
        result = _wrapped(f"    return {callee}{bracket}", rest, "")
        self.helpers[name] = Helper(name, f"{header}\n{doc}\n{result}\n")
        return f"{HELPER_MODULE}.{name}"

    def namespace(self, name: str, members: Mapping[str, str]) -> str:
        """An object whose attributes are what some members of a 1.x module became."""
        lines = [
            f"    {key}={value.removeprefix(HELPER_MODULE + '.')},\n"
            for key, value in sorted(members.items())
        ]
        comment = f"# Looked up by name at run time, as they were in {FLUID.partition('.')[2]}.\n"
        self.helpers[name] = Helper(name, f"{comment}{name} = types.SimpleNamespace(\n{''.join(lines)})\n")
        return f"{HELPER_MODULE}.{name}"


def _inside_helpers(dotted: str) -> str:
    return dotted.removeprefix(f"{HELPER_MODULE}.").replace(f"{FUNCTIONAL}.", "F.")


def _passes_through(rule: Rule, template: Template) -> str | None:
    """The 2.x function itself, where the template only hands it the same arguments under the same names."""
    call, old = template.root, rule.signature
    if not isinstance(call, ast.Call) or call.func not in template.new_names or old is None:
        return None
    name = template.new_names[call.func]
    new = new_signature(name)
    if new is None or not takes_same_arguments(old, new):
        return None
    bound = {parameter: getattr(argument.value, "id", None) for parameter, argument in new.bind(call).items()}
    return name if bound == {parameter: parameter for parameter in old.names} else None


def _wrapped(head: str, middle: str, tail: str) -> str:
    if len(head + middle + tail) <= _WIDTH:
        return head + middle + tail
    indent = " " * 8
    lines = textwrap.wrap(
        middle + tail, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
    return "\n".join([head, *lines])
