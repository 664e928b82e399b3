"""What a 1.x API becomes, in words."""

from .transforms import FLUID, OLD, RULES, Form, Rule, is_legacy


def explain_api(name: str) -> str | None:
    """None if 1.8.5 has no such API. The name may start at `paddle`, `fluid`, `layers` or the API itself."""
    spellings = (
        name,
        f"paddle.{name}",
        *(f"{FLUID}{home}.{name}" for home in ("", ".layers", ".dygraph", ".io")),
    )
    api = next((OLD.canonical(s) for s in spellings if is_legacy(s) and OLD.canonical(s) in OLD), None)
    if api is None:
        return None
    rule = RULES.get(api)
    if rule is None or rule.todo:
        return f"{api} is not migrated, and gets a TODO: {rule.todo if rule else 'there is no rule for it.'}"
    return "\n".join(
        [
            f"{api} becomes the first of these that fits the call:",
            *map(_form_line, rule.forms),
            *_remarks(rule),
        ]
    )


def _form_line(form: Form) -> str:
    given = ", ".join(f"{name}={value!r}" for name, value in form.given.items())
    text = "nothing: the call is removed" if form.template.text == "None" else form.template.text
    return f"  {text}" + (f"  (for {given})" if given else "")


def _remarks(rule: Rule) -> list[str]:
    remarks = [f"`{parameter}` {advice}" for parameter, advice in rule.unsupported.items()]
    if rule.then_act:
        remarks.append("`act` becomes a call of the activation, with its 1.x defaults.")
    if rule.scalar:
        remarks.append("A result of one element keeps the shape [1], unless no use of it can tell.")
    if isinstance(rule.note, str):
        remarks.append(f"Note: {rule.note}")
    return remarks
