"""Regenerate docs/api.md from the rules. `--check` only compares it."""

import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

from paddle_migrate.transforms import OLD, Rule, built_in_rules
from paddle_migrate.transforms.engine.template import FUNCTIONAL

RULES = built_in_rules()
PAGE = Path(__file__).resolve().parents[1] / "docs" / "api.md"
STATUSES = {
    "native": "Becomes a public 2.x call, or is removed because it does nothing.",
    "native or helper": "Becomes a public call where the arguments allow, and else uses `fluid_compat.py`.",
    "helper": "Uses a function or class in the generated `fluid_compat.py`.",
    "internal": "Becomes a name in `paddle.base`, which 2.6 has but does not promise.",
    "TODO": "Is left and marked, with the advice shown.",
}
INTRODUCTION = """# Every 1.x API

What each API of Paddle 1.8.5 becomes. `paddle-migrate explain NAME` shows its forms in full, and what
differs. [Figures](figures.md) has the measurements on real code.
`python scripts/generate_api_page.py` writes this page.

It lists each name that a module of 1.8.5 has in its `__all__`, and the internals and earlier names
that have a rule. Aliases such as `SGDOptimizer` stand under one name. `F` is `paddle.nn.functional`.
"""


def status(rule: Rule) -> str:
    if rule.todo:
        return "TODO"
    uses_helper = ["fluid_compat." in form.template.text for form in rule.forms]
    if any(uses_helper):
        return "helper" if all(uses_helper) else "native or helper"
    return "internal" if any("paddle.base." in form.template.text for form in rule.forms) else "native"


def outcome(rule: Rule) -> str:
    if rule.todo:
        return (rule.todo[0].upper() + rule.todo[1:]).replace("|", "\\|")
    names = dict.fromkeys(name for form in rule.forms for name in form.template.new_names.values())
    shown = list(names) or [form.template.text for form in rule.forms]
    return ", ".join("removed" if name == "None" else f"`{name.replace(FUNCTIONAL, 'F')}`" for name in shown)


def section(api: str) -> str:
    """`fluid.layers` for a layer, `fluid` for what is at its top, and `paddle` for what is beside it."""
    parts = api.removeprefix("paddle.").split(".")
    return ".".join(parts[: 1 + (len(parts) > 2)]) if parts[0] == "fluid" else "paddle"


def page() -> str:
    public = Counter(status(RULES[api]) for api in OLD.documented() & RULES.keys())
    others = Counter(status(RULES[api]) for api in RULES.keys() - OLD.documented())
    lines = [INTRODUCTION, "| Status | In an `__all__` | Others | Meaning |", "|---|---|---|---|"]
    lines += [
        f"| {name} | {public[name]} | {others[name]} | {meaning} |" for name, meaning in STATUSES.items()
    ]
    for heading, apis in groupby(sorted(RULES, key=lambda api: (section(api), api.lower(), api)), section):
        lines += ["", f"## {heading}", "", "| API | Status | Becomes |", "|---|---|---|"]
        for api in apis:
            name = api.partition(f"{heading}.")[2]
            lines.append(f"| `{name}` | {status(RULES[api])} | {outcome(RULES[api])} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(page(), "utf-8")
    elif PAGE.read_text("utf-8") != page():
        sys.exit("docs/api.md is out of date. Run scripts/generate_api_page.py.")
