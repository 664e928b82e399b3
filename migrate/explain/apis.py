"""What a 1.x API becomes, in words."""

import ast
import difflib
import re
import textwrap

from ..transforms import (
    FLUID,
    HELPER_MODULE,
    NOT_LITERAL,
    OLD,
    Form,
    Rule,
    built_in_rules,
    is_legacy,
    runtime_helpers,
    same_value,
)

_WIDTH = 100
RULES = built_in_rules()


def explain_api(name: str) -> str | None:
    """None if no such API is known. The name may start at `paddle`, `fluid`, any module or the API itself."""
    apis = _matches(name.strip().removesuffix("()"))
    return "\n\n".join(map(_explanation, apis)) or None


def similar_apis(name: str) -> list[str]:
    """The APIs that a misspelled name may stand for."""
    by_last_part = {api.rpartition(".")[2]: api for api in sorted(RULES, key=len, reverse=True)}
    return [by_last_part[close] for close in difflib.get_close_matches(name.rpartition(".")[2], by_last_part)]


def _matches(name: str) -> list[str]:
    """A name from `fluid` on means one API. A shorter one can mean several, as `embedding` does."""
    if not re.fullmatch(r"[\w.]+", name):
        return []
    if is_legacy(name) or is_legacy(f"paddle.{name}"):
        found = {OLD.canonical(f"paddle.{name.removeprefix('paddle.')}")}
    else:
        found = {OLD.canonical(f"{FLUID}{home}.{name}") for home in ("", ".layers", ".dygraph", ".io")}
        found |= {api for api in RULES if api.endswith(f".{name}")}
        found |= {api for api in OLD.spelled(name) if api in RULES}
    return sorted(api for api in found if api in RULES or (api in OLD and is_legacy(api)))


def _explanation(api: str) -> str:
    rule = RULES.get(api)
    if rule is None:
        return _without_rule(api)
    if rule.todo:
        return _filled(f"{api} is not migrated, and gets a TODO: {rule.todo}")
    heading = "becomes the first of these that fits the call:" if rule.forms[1:] else "becomes:"
    lines = [f"{api} {heading}", *map(_form_line, rule.forms)]
    if remarks := differences(rule):
        lines += ["What differs:", *(_filled(f"  - {remark}") for remark in remarks)]
    return "\n".join([*lines, *_helper_lines(rule)])


def _without_rule(api: str) -> str:
    owner = api.rpartition(".")[0]
    if OLD.is_module(api):
        return f"{api} is a module. Its import is removed, and each name in it is migrated by its own rule."
    if owner in RULES:
        return f"{api} goes with its class.\n\n{_explanation(owner)}"
    return f"{api} is an internal of 1.x without a rule. It gets a TODO, and must be ported by hand."


def _filled(text: str) -> str:
    return textwrap.fill(
        text, _WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )


def _form_line(form: Form) -> str:
    given = ", ".join(f"{name}={value!r}" for name, value in form.given.items())
    text = "nothing: the call is removed" if form.template.text == "None" else form.template.text
    for name in form.derive:
        text = re.sub(rf"(?<![\w.']){name}\b(?!=)", f"<{name}>", text)
    condition = f"for {given}" if given else "where the code shows that it is the same" if form.when else ""
    return _filled(f"  {text}" + (f"  ({condition})" if condition else ""))


def differences(rule: Rule) -> list[str]:
    """What someone who ports the call by hand would have to know."""
    remarks = list(dict.fromkeys(change for form in rule.forms for change in _changed_defaults(rule, form)))
    if any(form.derive for form in rule.forms):
        remarks.append(
            "A <name> is worked out from the 1.x arguments or the code round the call, not copied."
        )
    if rule.drop:
        remarks.append(f"Dropped: {', '.join(f'`{name}`' for name in sorted(rule.drop))}.")
    remarks += [f"`{parameter}` {advice} It gets a TODO." for parameter, advice in rule.unsupported.items()]
    if rule.then_act:
        remarks.append("`act` becomes a call of the activation, with its 1.x defaults.")
    if rule.scalar:
        remarks.append("2.x gives shape [] where 1.x gave [1]. The [1] is kept, unless no use can tell.")
    if isinstance(rule.note, str):
        remarks.append(rule.note)
    elif rule.note and rule.signature and "seed" in rule.signature.names:
        remarks.append("A seed gives other random numbers in 2.x.")
    if rule.eager_todo:
        remarks.append(f"Dygraph code gets a TODO: {rule.eager_todo}")
    return remarks


def _changed_defaults(rule: Rule, form: Form) -> list[str]:
    old, changes = rule.signature, []
    for call in form.template.source.nodes(ast.Call):
        new = form.template.signature(call)
        if old is None or new is None or form.template.new_names[call.func].startswith(HELPER_MODULE):
            continue
        for parameter, argument in new.bind(call).items():
            source = getattr(argument.value, "id", None) or ""
            was, now = old.defaults.get(source, NOT_LITERAL), new.defaults.get(parameter, NOT_LITERAL)
            if NOT_LITERAL not in (was, now) and source not in form.derive and not same_value(was, now):
                changes.append(
                    f"`{source}` was {was!r} by default and `{parameter}` is {now!r}, so it is written in."
                )
    return changes


def _helper_lines(rule: Rule) -> list[str]:
    lines = []
    for name in dict.fromkeys(name for form in rule.forms for name in form.template.new_names.values()):
        node = getattr(runtime_helpers().get(name.removeprefix(f"{HELPER_MODULE}.")), "node", None)
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and (doc := ast.get_docstring(node)):
            lines.append(_filled(f"{name}: {' '.join(doc.split())}"))
    return lines
