"""What a run has to tell the user."""

import traceback
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

TODO_MARK = "TODO(paddle-migrate)"
ASKS_FOR_RELEASE = "Nothing shows which release this code is for, so it and the files tied to it wait."
DEPENDS_ON_BRANCH = "its meaning depends on the branch taken. Port it by hand."


@dataclass(frozen=True)
class Finding:
    """A `todo` is work left for a person, a `note` needs no action, an `error` is a file left as it was.

    `line` counts in the migrated text, and is 0 for a finding about a whole file. `original_line`
    is the same place before the rewrite. In a notebook both count from the top of `cell`, which starts at 1.
    """

    kind: Literal["todo", "note", "error"]
    path: PurePath
    line: int
    message: str
    api: str | None = None
    original_line: int = 0
    cell: int | None = None


def asks_for_release(finding: Finding) -> bool:
    return ASKS_FOR_RELEASE in finding.message


def own_fault(path: PurePath, error: Exception) -> Finding:
    place = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"{error!r} in {PurePath(place.filename).name}:{place.lineno}"
    return Finding("error", path, 0, f"could not be migrated, through a fault in paddle-migrate: {cause}")
