"""Compares exported inference models, by their signatures and their results on generated inputs."""

import re
from itertools import zip_longest

from ...explain.tracebacks import summary
from .comparison import FORWARD, Comparison, relative


def check_exports(comparison: Comparison) -> None:
    old, new = comparison.old.exports, comparison.new.exports
    if len(old) != len(new):
        message = f"the new script exports {len(new)} models, and the old one {len(old)}"
        comparison.add_divergence("export", new[-1].stack if new else (), message)
    for in_old, in_new in zip_longest(old, new):
        if in_old and in_new and in_old.results is not None and in_new.error:
            where, error = comparison.locate_new(in_new.stack), summary(in_new.error)
            comparison.doubts.append(f"the model that {where} exports fails where the old one runs: {error}")
        elif not (in_old and in_new and in_old.results is not None and in_new.results is not None):
            comparison.note_uncompared("export", "the operators of an exported model that could not be run")
        if not (in_old and in_new):
            continue
        for was_named, name in zip(in_old.names, in_new.names, strict=False):
            if was_named != name and not re.search(r"(feed|tmp|var|tensor)_\d", was_named):
                comparison.note_uncompared(
                    "inputs", f"an export's input {was_named}, which is now called {name}"
                )
        if in_old.draws != in_new.draws:
            message = f"only the {'old' if in_old.draws else 'new'} exported model draws random numbers"
            comparison.add_divergence("export", in_new.stack, message)
        if (in_old.inputs, in_old.outputs) != (in_new.inputs, in_new.outputs):
            counts = [f"{export.inputs} inputs and {export.outputs} outputs" for export in (in_new, in_old)]
            comparison.add_divergence(
                "export", in_new.stack, "the exported model has {}, and had {}".format(*counts)
            )
        for number, (was, now) in enumerate(zip(in_old.results or (), in_new.results or (), strict=False), 1):
            agrees, difference = comparison.agree(was, now, 10 * FORWARD), relative(was, now)
            comparison.add_row("export", f"output {number}", in_new.stack, now.shape, difference, agrees)
            if not agrees:
                message = f"output {number} of the exported model differs by {difference:.1e}"
                comparison.add_divergence("export", in_new.stack, message, difference)
