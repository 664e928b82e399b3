"""From 2.0 on, fluid's Adam took the steps of `paddle.optimizer.Adam`, so such code gets that class."""

from ..engine.rewrite import Rewrite
from ..rules.optimizers import ADAM, ADAM_OF_2


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    is_built_in = rewrite.rules.get(ADAM.api) is ADAM
    if is_built_in and project.names.references(module) and project.versions.of(module).release == "2.4":
        rewrite.rules = rewrite.rules.with_own([ADAM_OF_2])
