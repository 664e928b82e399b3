"""By 2.4 some of fluid's optimizers, its remainder and its decoding had changed, and so have other rules."""

from ..engine.rewrite import Rewrite
from ..rules import arithmetic, optimizers, sequences

_BUILT_IN = [*arithmetic.RULES, *optimizers.RULES, *sequences.RULES]
_LATER = [*arithmetic.RULES_OF_2, *optimizers.RULES_OF_2, *sequences.RULES_OF_2]


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    if project.names.references(module) and project.versions.of(module).release == "2.4":
        # A user's own rule, and --stock-adam, still win.
        later = [rule for rule in _LATER if rewrite.rules.get(rule.api) in _BUILT_IN]
        rewrite.rules = rewrite.rules.with_own(later)
