"""What a clone or copy that lacks the kept originals can still tell of earlier runs, from the code itself."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from ..transforms import TODO_MARK, Finding, Outcome, with_current_header
from .provenance import Provenance
from .sources import with_comment

_STRANDED = (
    "has to be migrated with the original of {}, which was migrated in part and is not kept here. Finish in "
    "the checkout that has .paddle-migrate/, or put back, as from Git, the files that have the comment "
    "`migrated in part`. To go on without them, which can change numbers, delete those comments."
)
_COPY_OF_0_1 = (
    "paddle-migrate 0.1 wrote this module, and its rewrites have been corrected since. The files that import "
    "it keep the old ones, since their originals are not kept here. Run in the checkout that has "
    ".paddle-migrate/, or delete this module, put the old files back, e.g. from Git, and migrate them again. "
    "To keep them as they are, delete this comment."
)


def stranded(
    past: Provenance, chosen: Collection[Path], changing: Callable[[Collection[Path]], list[Path]]
) -> tuple[set[Path], list[Finding]]:
    """The families that this checkout cannot go on with, and an error for each of their files that waits."""
    files, findings = set[Path](), []
    for family in past.families_of(past.code) if past.begun_elsewhere else ():
        signs = {path: sign for path, sign in past.begun_elsewhere.items() if path in family}
        if not (signs and (own := family.intersection(chosen))):
            continue
        places = {place for sign in signs.values() for place in sign.before}
        waiting = {path for path in own if not places.isdisjoint((path, *path.parents))}
        if not all(map(os.path.lexists, places)):  # It may be any file now.
            waiting |= own - signs.keys()
        if any(past.selection.wants(name) for sign in signs.values() for name in sign.lacking):
            waiting |= own.intersection(signs) or own
        waiting.update(changing([path for path in own - waiting if past.files[path].names_fluid]))
        files |= family if waiting else set()
        findings += [Finding("error", path, 0, _STRANDED.format(min(signs).name)) for path in waiting]
    return files, findings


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
