"""By 2.4 some of fluid's optimizers took other steps than in 1.8, so such code gets other classes."""

from ..engine.rewrite import Rewrite
from ..rules.optimizers import RULES, RULES_OF_2


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    if project.names.references(module) and project.versions.of(module).release == "2.4":
        # A user's own rule, and --stock-adam, still win.
        later = [rule for rule in RULES_OF_2 if rewrite.rules.get(rule.api) in RULES]
        rewrite.rules = rewrite.rules.with_own(later)
