"""What a 1.x API becomes, in words."""

import ast
import difflib
import re
import textwrap
from collections.abc import Iterable

from ..transforms import (
    FLUID,
    HELPER_MODULE,
    LATE,
    NOT_LITERAL,
    OLD,
    Form,
    MemberRule,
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
    name = name.strip().removesuffix("()")
    members = member_rules(name)
    apis = [api for api in _matches(name) if api in RULES or not members]
    return "\n\n".join([*map(_explanation, apis), *map(explain_member, members)]) or None


def member_rules(name: str) -> list[MemberRule]:
    """A rule for a class also serves its relatives, and `reader.decorate_...` names no class at all."""
    owner, _, last = name.rpartition(".")
    rules = RULES.members.get(last, [])
    if any(OLD.is_module(api) for api in _matches(owner)) and any(api in RULES for api in _matches(name)):
        return []
    return [rule for rule in rules if rule.owner in _matches(owner)] or rules


def explain_member(rule: MemberRule) -> str:
    if rule.todo:
        return _filled(f"{rule.api} is not migrated, and gets a TODO: {rule.todo}")
    helper = rule.helper and f"{HELPER_MODULE}.{rule.helper}"
    new = rule.becomes or (f"{helper}(x, ...)" if helper else f"x.{rule.new_name or rule.name}")
    lines = [f"{rule.api}, of an object x, becomes:", f"  {new}"]
    if rule.keywords:
        lines.append(
            _filled(f"Keywords: {', '.join(f'`{old}` is `{now}`' for old, now in rule.keywords.items())}.")
        )
    return "\n".join([*lines, *_helper_lines(re.findall(rf"{HELPER_MODULE}\.\w+", new))])


def similar_apis(name: str) -> list[str]:
    """The APIs that a misspelled name may stand for."""
    by_last_part = {api.rpartition(".")[2]: api for api in sorted(RULES, key=len, reverse=True)}
    return [by_last_part[close] for close in difflib.get_close_matches(name.rpartition(".")[2], by_last_part)]


def canonical(name: str) -> str:
    """The name that its rule has, whether it is spelled as in 1.8.5 or as in 2.4.2."""
    known = (OLD.canonical(name), LATE.canonical(name), LATE.canonical(OLD.canonical(name)))
    return next((api for api in known if api in RULES or api in OLD or api in LATE), known[0])


def _matches(name: str) -> list[str]:
    """A name from `fluid` on means one API. A shorter one can mean several, as `embedding` does."""
    if not re.fullmatch(r"[\w.]+", name):
        return []
    if is_legacy(name) or is_legacy(f"paddle.{name}"):
        found = {canonical(f"paddle.{name.removeprefix('paddle.')}")}
    else:
        found = {OLD.canonical(f"{FLUID}{home}.{name}") for home in ("", ".layers", ".dygraph", ".io")}
        found |= {api for api in RULES if api.endswith(f".{name}")}
        found |= {api for api in OLD.spelled(name) if api in RULES}
        found |= {api for api in LATE.names if api.endswith(f".{name}") and found.isdisjoint(RULES)}
    return sorted(api for api in found if api in RULES or ((api in OLD or api in LATE) and is_legacy(api)))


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
    new_names = (name for form in rule.forms for name in form.template.new_names.values())
    return "\n".join([*lines, *_helper_lines(new_names)])


def _without_rule(api: str) -> str:
    owner = api.rpartition(".")[0]
    if OLD.is_module(api) or LATE.is_module(api):
        return f"{api} is a module. Its import is removed, and each name in it is migrated by its own rule."
    if successor := LATE.successor(api):
        return f"{api} becomes:\n  {successor}"
    if owner in RULES:
        return f"{api} goes with its class.\n\n{_explanation(owner)}"
    return f"{api} is an internal without a rule. It gets a TODO, and must be ported by hand."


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
            "A <name> is worked out from the 1.x arguments or the code around the call, not copied."
        )
    if rule.drop:
        remarks.append(f"Dropped: {', '.join(f'`{name}`' for name in sorted(rule.drop))}.")
    remarks += [f"`{parameter}` {advice} It gets a TODO." for parameter, advice in rule.unsupported.items()]
    if rule.then_act:
        remarks.append("`act` becomes a call of the activation, with its 1.x defaults.")
    if rule.scalar:
        remarks.append(
            "2.x gives shape [] where 1.x gave [1]. Shape [1] is kept, unless nothing depends on it."
        )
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
                    f"`{source}` was {was!r} by default and `{parameter}` is {now!r}, so it is passed."
                )
    return changes


def _helper_lines(new_names: Iterable[str]) -> list[str]:
    lines = []
    for name in dict.fromkeys(new_names):
        node = getattr(runtime_helpers().get(name.removeprefix(f"{HELPER_MODULE}.")), "node", None)
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and (doc := ast.get_docstring(node)):
            lines.append(_filled(f"{name}: {' '.join(doc.split())}"))
    return lines
