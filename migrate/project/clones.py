"""What a clone or copy that lacks the kept originals can still tell of earlier runs, from the code itself."""

import os
from collections.abc import Collection
from pathlib import Path

from ..errors import MigrateError
from ..transforms import TODO_MARK, Finding, Outcome, with_current_header
from .provenance import Provenance
from .sources import texts_of, with_comment
from .stages import left_by_stage

_STRANDED = (
    "{} was migrated in part, and the rest needs its original, which is not kept here. Finish in the "
    "checkout that has .paddle-migrate/, or put the old files back, e.g. from Git. To have the rest taken as "
    "2.x code, which can change numbers, delete the comments that say `migrated in part`"
)
_COPY_OF_0_1 = (
    "paddle-migrate 0.1 wrote this module, and its rewrites have been corrected since. The files that import "
    "it keep the old ones, since their originals are not kept here. Run in the checkout that has "
    ".paddle-migrate/, or delete this module, put the old files back, e.g. from Git, and migrate them again. "
    "To keep them as they are, delete this comment."
)


def refuse_stage_without_original(past: Provenance, chosen: Collection[Path], outcome: Outcome) -> None:
    for path in sorted(past.code):
        if (lacking := left_by_stage(past.originals[path])) is not None:
            tied = {other for family in past.families if path in family for other in family}
            old = (other for other in tied.intersection(chosen) if past.files[other].names_fluid)
            goes_on = not tied.isdisjoint(chosen) and any(map(past.selection.wants, lacking))
            if goes_on or outcome.texts.keys() & texts_of(past.files, old):
                raise MigrateError(_STRANDED.format(path))


def mark_copy_of_0_1(past: Provenance, chosen: Collection[Path], outcome: Outcome) -> None:
    """Without the originals, only a helper module shows that 0.1 was here."""
    comment = f"# {TODO_MARK}: {_COPY_OF_0_1}"
    for helper in sorted(path for path in past.helpers if not past.is_by_0_1(path)):
        text, name = past.files[helper].texts[helper], os.fsencode(helper.stem)
        below = (p for p in chosen if p.is_relative_to(helper.parent) and p not in past.lineages)
        is_by_0_1 = comment in text or with_current_header(text) != text
        if is_by_0_1 and any(name in past.files[path].content for path in below):
            text = with_comment(with_current_header(outcome.texts.get(helper, text)), comment)
            outcome.texts[helper] = text
            line = text.partition(comment)[0].count("\n") + 1
            outcome.findings.append(Finding("todo", helper, line, _COPY_OF_0_1))
