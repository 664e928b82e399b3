"""Much of fluid had changed by 2.4, so code for 2.x gets each rule as `Rule.on_2_4` states it."""

from ..engine.findings import ASKS_FOR_RELEASE, TODO_MARK
from ..engine.rewrite import Rewrite

_ANSWERS = "Migrate them with `--from 1.8` if a run left this call in 1.x code, or else with `--from 2.4`."


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    version = project.versions.of_fluid_in(module)
    if version and version.release == "2.4":
        if project.versions.may_be_corrected(project.modules.family[module]):
            _ask_if_a_run_was_here(rewrite)
        rewrite.rules = rewrite.rules.for_2_4


def _ask_if_a_run_was_here(rewrite: Rewrite) -> None:
    """Code for 2.x spells fluid out too, so it takes a trace of a run to raise the doubt."""
    found = (r for r in rewrite.project.names.references(rewrite.module) if r.node not in rewrite.ignored)
    if TODO_MARK in rewrite.source.text and (first := next(found, None)):
        message = f"{first.api} may be left from 1.x code. {ASKS_FOR_RELEASE} {_ANSWERS}"
        rewrite.remarks.append(("todo", first.node, message, first.api))
