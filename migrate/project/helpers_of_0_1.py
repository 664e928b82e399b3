"""0.1 wrote a helper module into each folder. What of those is needed once its files are migrated again."""

import re
from collections.abc import Container, Mapping
from pathlib import Path, PurePath

from ..transforms import cut_down, imported_among, is_helper_module, outline
from .sources import SourceFile, texts_of
from .surroundings import modules_near, rough_text


def only_for(paths: set[Path], helpers: set[Path], files: Mapping[Path, SourceFile]) -> set[Path]:
    """Of these helper modules, those that these files may use, and no others."""
    code = {path for path, file in files.items() if not file.is_helper_module}

    def may_use(path: Path, name: bytes) -> bool:
        """Where a relative import in a file that stays leads is certain, and is looked at last."""
        content = files[path].content
        is_relative = re.search(rb"(?m)^from \.+ import %s\r?$" % name, content)
        return name in content and (path in paths or not is_relative or content.count(b"import " + name) > 1)

    def users(helper: Path) -> set[Path]:
        below = (path for path in code if path.is_relative_to(helper.parent))
        found = {path for path in below if may_use(path, helper.stem.encode())}
        return found | _unread_users(helper, files).keys()

    if not (found := {helper for helper in helpers if (own := users(helper)) and own <= paths}):
        return set()
    staying = code - paths
    importers = (outline(*module) for module in texts_of(files, staying).items())
    return found.difference(imported_among(importers, (outline(path, "") for path in files.keys() - staying)))


def without_unused(helper: Path, texts: Mapping[PurePath, str]) -> str:
    """Its text, less the helpers that no code names. Any word counts, since a call may be by a string."""
    code = [text for name, text in texts.items() if not is_helper_module(name, text)]
    words = re.findall(r"\w+", "\n".join([*code, *_unread_users(helper, texts).values()]))
    return cut_down(texts[helper], {*words})


def _unread_users(helper: Path, read: Container[PurePath]) -> dict[Path, str]:
    texts = ((path, rough_text(path)) for path in modules_near(helper.parent) if path not in read)
    return {path: text for path, text in texts if helper.stem in text}
