"""Splits a tree into parts that no import connects, to be migrated one by one or side by side."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath

from ..analysis.loading import Loading
from ..analysis.modules import HELPER_MODULE, Module, Modules, grouped, is_helper_module
from ..compat.helper_module import merged
from .files import File, Outcome
from .outlines import EDITS_PATH, outline

# Small families share a part up to this many characters, which the analysis takes about 40 MB for.
_PART_SIZE = 500_000


def split(files: Sequence[File]) -> list[list[File]]:
    """The same parts for any number of workers, each with stand-ins for what it must know of the others."""
    if sum(len(file.text) for file in files) <= _PART_SIZE:
        return [list(files)]
    outlines = {outline(file.path, file.text): file for file in files}
    modules = Modules(outlines, files[0].options.links)
    package_of = Loading(modules).package_of
    # A package has one helper module, and so has a folder of plug-ins, so their modules stay together.
    groups = modules.groups(
        lambda m: package_of(m) or (m.folders[0] if m.folders[0] in modules.plugin_folders else m)
    )
    parts: list[list[File]] = [[]]
    room = _PART_SIZE
    for members in grouped(outlines, lambda module: groups[module][0]).values():
        family = [outlines[module] for module in members]
        if any(file.root is not None for file in family):
            size = sum(len(file.text) for file in family)
            if size > room and parts[-1]:
                parts.append([])
                room = _PART_SIZE
            parts[-1] += family
            room -= size
    local, everywhere = _stand_ins(outlines, modules)
    return [[*part, *_context(part, local, everywhere)] for part in parts]


def _stand_ins(
    outlines: Mapping[Module, File], modules: Modules
) -> tuple[dict[PurePath, list[File]], list[File]]:
    """What matters to the modules below each folder, and what matters to all."""
    local: dict[PurePath, list[File]] = {}
    for module, file in outlines.items():
        edits_path = modules.edits_path(module)
        if is_helper_module(file.path, file.text):
            local.setdefault(file.path.parent, []).append(File(file.path, file.text, None))
        elif edits_path or file.path.stem == "__init__":
            local.setdefault(file.path.parent, []).append(File(file.path, EDITS_PATH * edits_path, None))
    named = [f for f in outlines.values() if f.path.stem.startswith(HELPER_MODULE)]
    rivals = [File(f.path, "", None) for f in named if not is_helper_module(f.path, f.text)]
    chosen = [File(f.path, f.text, None) for f in outlines.values() if f.path == f.options.helpers]
    users = [file for module, file in outlines.items() if module.paddle_imports]
    proof = [File(user.path.with_name("uses paddle.py"), "import paddle", None) for user in users[:1]]
    return local, [*rivals, *chosen, *proof]


def _context(
    part: list[File], local: Mapping[PurePath, list[File]], everywhere: list[File]
) -> Iterator[File]:
    own = {file.path for file in part}
    folders = dict.fromkeys(folder for file in part for folder in file.path.parents)
    near = (file for folder in folders for file in local.get(folder, ()))
    return iter({file.path: file for file in (*near, *everywhere) if file.path not in own}.values())


def joined(outcomes: Iterable[Outcome]) -> Outcome:
    whole = Outcome()
    for outcome in outcomes:
        # Only a helper module can come from two parts.
        both = whole.texts.keys() & outcome.texts.keys()
        helper_modules = {path: merged(whole.texts[path], outcome.texts[path]) for path in both}
        whole.add(outcome)
        whole.texts |= helper_modules
    return whole
