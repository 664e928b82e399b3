"""Requirements that would keep installing a Paddle on which migrated code cannot run."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePath

from ..transforms import Finding

_FILES = (
    "*requirements*.txt",
    "*requirements*.in",
    "setup.py",
    "setup.cfg",
    "pyproject.toml",
    "environment.y*ml",
)
_CLAUSE = r"(?:===?|~=|[<>!]=?)\s*\d[\w.*]*"
_REQUIREMENT = re.compile(
    rf"\bpaddlepaddle(?:[-_]gpu)?\s*\(?(?P<versions>{_CLAUSE}(?:\s*,\s*{_CLAUSE})*|=\d[\w.]*)", re.I
)


def lists_requirements(path: PurePath) -> bool:
    in_folder = path.parent.name == "requirements" and path.suffix in (".txt", ".in")
    return in_folder or any(fnmatchcase(path.name.lower(), pattern) for pattern in _FILES)


def _admits_2_6(versions: str) -> bool:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    if re.match(r"=+\s*(2\.[6-9]|[3-9])", versions):
        return True
    try:
        wanted = SpecifierSet(re.sub(r"^=(?!=)", "==", versions))
    except InvalidSpecifier:
        return False
    return any(version in wanted for version in ("2.6.0", "2.6.2", "3.3.1"))


def requirements_in(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each requirement of a release of Paddle, with its line."""
    for number, line in enumerate(text.splitlines(), 1):
        yield from ((number, found) for found in _REQUIREMENT.finditer(line.partition("#")[0]))


def old_pins(path: PurePath, text: str, cell: int | None = None) -> Iterator[Finding]:
    for number, found in requirements_in(text):
        if not _admits_2_6(found["versions"]):
            message = (
                f"`{found.group()}` installs a Paddle that migrated code does not run on. Ask for 2.6.2."
            )
            yield Finding("todo", path, number, message, None, number, cell)
