"""Much of fluid had changed by 2.4, so code for 2.x gets each rule as `Rule.on_2_4` states it."""

from ..engine.rewrite import Rewrite


def run(rewrite: Rewrite) -> None:
    version = rewrite.project.versions.of_fluid_in(rewrite.module)
    if version and version.release == "2.4":
        rewrite.rules = rewrite.rules.for_2_4
