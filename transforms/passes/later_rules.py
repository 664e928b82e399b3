"""Much of fluid had changed by 2.4, so code for 2.x gets each rule as `Rule.on_2_4` states it."""

import ast
from contextlib import suppress

from ..analysis.project import Call
from ..engine.findings import ASKS_FOR_RELEASE, TODO_MARK
from ..engine.form_selection import select_form
from ..engine.rewrite import Rewrite
from ..engine.rule import Rule
from ..syntax.binder import BindError

_ANSWERS = "Migrate them with `--from 1.8` if a run left this call in 1.x code, or else with `--from 2.4`."


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    version = project.versions.of_fluid_in(module)
    if version and version.release == "2.4":
        if project.versions.may_be_corrected(project.modules.family[module]):
            _ask_where_it_matters(rewrite)
        rewrite.rules = rewrite.rules.for_2_4


def _ask_where_it_matters(rewrite: Rewrite) -> None:
    for reference in rewrite.project.names.references(rewrite.module):
        node, rule = reference.node, rewrite.rules.get(reference.api)
        if rule and node not in rewrite.ignored and _has_changed(rewrite, rule, node):
            # Code for 2.x spells fluid out too, so it takes a trace of a run to raise the doubt.
            if TODO_MARK in rewrite.source.text or rewrite.options.once_had_todo(rewrite.module.path):
                message = f"{rule.api} had changed by 2.4. {ASKS_FOR_RELEASE} {_ANSWERS}"
                rewrite.remarks.append(("todo", node, message, rule.api))
            return


def _has_changed(rewrite: Rewrite, rule: Rule, node: ast.expr) -> bool:
    if rule.later and rule.signature and (parent := rewrite.source.call_of(node)):
        with suppress(BindError):
            call = Call(rewrite.project, rewrite.module, parent, rule.api, rule.signature)
            old, later = (select_form(each, call) for each in (rule, rule.later))
            return not (old and later and old.form.template.text == later.form.template.text)
    return rule.later is not None
