"""What a run has to tell the user."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

TODO_MARK = "TODO(paddle-migrate)"


@dataclass(frozen=True)
class Finding:
    """A `todo` is work left for a person, a `note` needs no action, an `error` is a file left as it was.

    `line` counts in the migrated text, and is 0 for a finding about a whole file.
    """

    kind: Literal["todo", "note", "error"]
    path: PurePath
    line: int
    message: str
    api: str | None = None
