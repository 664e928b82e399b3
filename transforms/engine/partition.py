"""Splits a tree into parts that no import connects, to be migrated one by one or side by side."""

import keyword
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePath

from ..analysis.loading import Loading
from ..analysis.modules import Module, Modules
from ..compat import helpers
from ..compat.helper_module import merged
from ..engine.files import File, Outcome

# Finding too many imports only makes a part larger.
_LISTED = re.compile(r"import\b[ \t]*(\((?:#.*|[^)#])*\)|(?:[\w.,* \t]|\\\s+)+)")
_ORIGIN = re.compile(r"from\b[ \t]*([\w.]+)[ \t]*(?:\\\s+)?\Z")
_LONGEST_ORIGIN = 300
_NEEDS_PARSING = re.compile(r"sys\.path|import_module|__import__")
_EDITS_PATH = "sys.path += unknown"
# Small families share a part up to this many characters, which the analysis takes about 40 MB for.
_PART_SIZE = 500_000


def _is_dotted(name: str) -> bool:
    return all(word.isidentifier() and not keyword.iskeyword(word) for word in name.split("."))


def _imports_in(text: str) -> Iterator[tuple[str, str]]:
    for word in _LISTED.finditer(text):
        origin = _ORIGIN.search(text, max(0, word.start() - _LONGEST_ORIGIN), word.start())
        yield origin[1] if origin else "", word[1]


def outline(path: PurePath, text: str) -> Module:
    """A module with only what decides where imports lead. For most, that is found without parsing."""
    if _NEEDS_PARSING.search(text):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            return Module(path, text)
    lines = [_EDITS_PATH] * ("sys.path" in text)
    for origin, listed in _imports_in(text):
        names = [name for name in re.findall(r"[\w.]+", listed) if _is_dotted(name)]
        if not origin:
            lines += [f"import {name}" for name in names]
        elif not origin.strip(".") or _is_dotted(origin.lstrip(".")):
            lines.append(f"from {origin} import {', '.join(n for n in names if '.' not in n) or '*'}")
    return Module(path, "\n".join(dict.fromkeys(lines)))


def split(files: Sequence[File]) -> list[list[File]]:
    """The same parts for any number of workers, each with stand-ins for what it must know of the others."""
    if sum(len(file.text) for file in files) <= _PART_SIZE:
        return [list(files)]
    outlines = {outline(file.path, file.text): file for file in files}
    families: dict[Module, list[File]] = {}
    modules = Modules(outlines)
    package_of = Loading(modules).package_of
    # A package has one helper module, so its modules stay together.
    groups = modules.groups(lambda module: package_of(module) or module)
    for module, file in outlines.items():
        families.setdefault(groups[module][0], []).append(file)
    parts: list[list[File]] = [[]]
    room = _PART_SIZE
    for family in families.values():
        if any(file.root is not None for file in family):
            size = sum(len(file.text) for file in family)
            if size > room and parts[-1]:
                parts.append([])
                room = _PART_SIZE
            parts[-1] += family
            room -= size
    local, everywhere = _stand_ins(outlines)
    return [[*part, *_context(part, local, everywhere)] for part in parts]


def _stand_ins(outlines: Mapping[Module, File]) -> tuple[dict[PurePath, list[File]], list[File]]:
    """What matters to the modules below each folder, and what matters to all."""
    local: dict[PurePath, list[File]] = {}
    for module, file in outlines.items():
        edits_path = bool(module.path_edits)
        if helpers.is_helper_module(file.path, file.text):
            local.setdefault(file.path.parent, []).append(File(file.path, file.text, None))
        elif edits_path or file.path.stem == "__init__":
            local.setdefault(file.path.parent, []).append(File(file.path, _EDITS_PATH * edits_path, None))
    named = [f for f in outlines.values() if f.path.stem.startswith(helpers.MODULE)]
    rivals = [File(f.path, "", None) for f in named if not helpers.is_helper_module(f.path, f.text)]
    chosen = [File(f.path, f.text, None) for f in outlines.values() if f.path == f.options.helpers]
    users = (file for module, file in outlines.items() if module.paddle_imports)
    proof = [
        File(user.path.with_name("uses paddle.py"), "import paddle", None)
        for user in [next(users, None)]
        if user
    ]
    return local, [*rivals, *chosen, *proof]


def _context(
    part: list[File], local: Mapping[PurePath, list[File]], everywhere: list[File]
) -> Iterator[File]:
    own = {file.path for file in part}
    folders = dict.fromkeys(folder for file in part for folder in file.path.parents)
    near = (file for folder in folders for file in local.get(folder, ()))
    return iter({file.path: file for file in (*near, *everywhere) if file.path not in own}.values())


def are_tied(inside: Iterable[Module], outside: Iterable[Module]) -> bool:
    """Whether an import leads from one of these outlines into the others, and not by a guess."""
    own = set(inside)
    modules = Modules([*own, *outside])
    return any(
        found.base is None or found.base in modules.searched_for(module)
        for module, imports in modules.imports.items()
        for found in imports
        if any((target in own) != (module in own) for target in modules.loaded_by(found))
    )


def joined(outcomes: Iterable[Outcome]) -> Outcome:
    whole = Outcome()
    for outcome in outcomes:
        whole.findings += outcome.findings
        whole.source_versions |= outcome.source_versions
        whole.references_rewritten += outcome.references_rewritten
        for path, text in outcome.texts.items():
            # Only a helper module can come from two parts.
            whole.texts[path] = merged(whole.texts[path], text) if path in whole.texts else text
    return whole
