"""Splits a tree into parts that no import connects, to be migrated one by one or side by side."""

import keyword
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath

from ..analysis.modules import Module, Modules
from ..compat import helpers
from ..engine.files import File, Outcome

# Finding too many imports only makes a part larger.
_LISTED = re.compile(r"import\b[ \t]*(\((?:#.*|[^)#])*\)|(?:[\w.,* \t]|\\\s+)+)")
_ORIGIN = re.compile(r"from\b[ \t]*([\w.]+)[ \t]*(?:\\\s+)?\Z")
_LONGEST_ORIGIN = 300
# Small families share a part up to this many characters, which the analysis takes about 40 MB for.
_PART_SIZE = 500_000


def _is_dotted(name: str) -> bool:
    return all(word.isidentifier() and not keyword.iskeyword(word) for word in name.split("."))


def _imports_in(text: str) -> Iterator[tuple[str, str]]:
    for word in _LISTED.finditer(text):
        origin = _ORIGIN.search(text, max(0, word.start() - _LONGEST_ORIGIN), word.start())
        yield origin[1] if origin else "", word[1]


def _outline(text: str) -> str:
    """A module with only what decides where imports lead. It is found without parsing the text."""
    lines = ["# sys.path"] * ("sys.path" in text)
    for origin, listed in _imports_in(text):
        names = [name for name in re.findall(r"[\w.]+", listed) if _is_dotted(name)]
        if not origin:
            lines += [f"import {name}" for name in names]
        elif not origin.strip(".") or _is_dotted(origin.lstrip(".")):
            lines.append(f"from {origin} import {', '.join(n for n in names if '.' not in n) or '*'}")
    return "\n".join(dict.fromkeys(lines))


def split(files: Sequence[File]) -> list[list[File]]:
    """The same parts for any number of workers, each with stand-ins for what it must know of the others."""
    if sum(len(file.text) for file in files) <= _PART_SIZE:
        return [list(files)]
    outlines = {Module(file.path, _outline(file.text)): file for file in files}
    families: dict[Module, list[File]] = {}
    family_of = Modules(outlines).family
    for module, file in outlines.items():
        families.setdefault(family_of[module], []).append(file)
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
    for file in outlines.values():
        edits_path = "sys.path" in file.text
        if helpers.is_helper_module(file.path, file.text):
            local.setdefault(file.path.parent, []).append(File(file.path, file.text, None))
        elif edits_path or file.path.stem == "__init__":
            local.setdefault(file.path.parent, []).append(File(file.path, "# sys.path" * edits_path, None))
    rivals = [
        f for f in outlines.values() if f.path.stem.startswith(helpers.MODULE) and not helpers.is_ours(f.text)
    ]
    users = (
        file
        for module, file in outlines.items()
        if re.search(r"^\w+ paddle\b", module.source.text, re.MULTILINE)
    )
    proof = [
        File(user.path.with_name("uses paddle.py"), "import paddle", None)
        for user in [next(users, None)]
        if user
    ]
    return local, [*(File(file.path, "", None) for file in rivals), *proof]


def _context(
    part: list[File], local: Mapping[PurePath, list[File]], everywhere: list[File]
) -> Iterator[File]:
    own = {file.path for file in part}
    folders = dict.fromkeys(folder for file in part for folder in file.path.parents)
    near = (file for folder in folders for file in local.get(folder, ()))
    return (file for file in (*near, *everywhere) if file.path not in own)


def joined(outcomes: Iterable[Outcome]) -> Outcome:
    whole = Outcome()
    for outcome in outcomes:
        whole.findings += outcome.findings
        whole.source_versions |= outcome.source_versions
        whole.references_rewritten += outcome.references_rewritten
        for path, text in outcome.texts.items():
            # Only a helper module can come from two parts.
            whole.texts[path] = helpers.merged(whole.texts[path], text) if path in whole.texts else text
    return whole
