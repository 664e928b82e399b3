"""What the old side's code was written for: its release of Paddle, and perhaps Python 2."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from ..errors import MigrateError
from ..planning import plan_with
from ..project.discovery import Sources
from ..project.settings import settings_for
from ..project.stated_version import PinnedVersions
from ..transforms import python2_files, source_version_of
from .sides import Side

_RUNTIMES = {"1.6": "1.8", "1.8": "1.8", "2.4": "2.4", "2.6": "2.6"}
_NAMES_SHOWN = 3


@dataclass(frozen=True)
class OldCode:
    """`side` is ready for Python 3, and `notes` say what that took."""

    side: Side
    paddle: str
    notes: tuple[str, ...] = ()


def _copy_code(side: Side, copy: Path) -> None:
    """The code and the requirements, as the side has them."""
    names = {side.script.as_posix(), *side.overlay}
    # A script that lies in the home folder does not make all of that a project.
    scope = side.root / side.script if Path.home().is_relative_to(side.root) else side.root
    with suppress(MigrateError):
        found = Sources([scope], settings_for(side.root)).seen
        names.update(p.relative_to(side.root).as_posix() for p in found if p.is_relative_to(side.root))
    for name in names:
        with suppress(PermissionError):
            if (content := side.read(name)) is not None:
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                (copy / name).write_bytes(content)


def examine(side: Side, scratch: Path) -> OldCode:
    copy = scratch / side.root.name
    _copy_code(side, copy)
    script = copy / side.script
    settings = settings_for(side.root, to="static", select=["python"], ignore=[], jobs=1)
    texts: dict[PurePath, str] = {
        path: file.texts[path] for path, file in Sources([copy], settings).files.items()
    }
    stated = settings.source_version or PinnedVersions().of(script.parent)
    paddle = _RUNTIMES[source_version_of(script, texts, stated).release]
    in_python2 = python2_files(texts)
    if not in_python2:
        return OldCode(side, paddle)
    changes = [c for c in plan_with([copy], settings).changes if c.path in in_python2 or c.before is None]
    converted = {change.path.relative_to(copy).as_posix(): change.after for change in changes}
    names = [name for name in converted if copy / name in in_python2]
    shown = ", ".join(names[:_NAMES_SHOWN]) + " and more" * (len(names) > _NAMES_SHOWN)
    note = (
        f"The original is Python 2 ({shown}). The old side ran with its Python converted as a rewrite "
        "does it, and its Paddle code as it was, so that conversion itself is not verified."
    )
    return OldCode(replace(side, overlay={**side.overlay, **converted}), paddle, (note,) if names else ())
