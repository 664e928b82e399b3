"""Packages that a project needs, in a folder of their own so that the shared runtimes stay as they are."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ...errors import MigrateError
from .cache import ensure, folder_for
from .installer import InstallError, uv

# A runtime has its own Paddle, and an OpenCV that needs no X11.
_NEVER_ADDED = ("paddlepaddle", "paddlepaddle-gpu", "paddlepaddle-tiny", "opencv-python")
# Paddle was compiled against these.
_FIXED = ("numpy", "protobuf")
# By their modules. Any other import may name a stranger's package, or none.
_WELL_KNOWN = {
    **{name: name for name in "easydict h5py jieba matplotlib pycocotools seaborn tqdm".split()},
    "pandas": "pandas<3",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
}
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(.+)")


@dataclass(frozen=True)
class Packages:
    """`named` are the user's words, and must be met. `listed` come from a file that may be years old."""

    named: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()


def _name(requirement: str) -> str:
    """Empty for a path or an address."""
    try:
        return canonicalize_name(Requirement(requirement).name)
    except InvalidRequirement:
        return ""


def listed_in(file: Path, seen: frozenset[Path] = frozenset()) -> Iterator[str]:
    """The packages that a requirements file takes from an index."""
    if not file.is_file() or file.resolve() in seen:
        return
    content = file.read_bytes()
    encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    for line in re.sub(r"\\\r?\n", " ", content.decode(encoding, "replace")).splitlines():
        line = re.sub(r"(^|\s)#.*|\s--hash.*", "", line).strip()
        if included := _INCLUDE.match(line):
            yield from listed_in(file.parent / included[1], seen | {file.resolve()})
        elif _name(line) and not Requirement(line).url:
            yield line


def with_well_known(listed: list[str], imports: set[str]) -> list[str]:
    """Few projects list all that they import."""
    needed = (package for module, package in _WELL_KNOWN.items() if module in imports)
    return listed + [package for package in needed if _name(package) not in map(_name, listed)]


def _without_version(requirement: str) -> str:
    parsed = Requirement(requirement)
    return f"{parsed.name}; {parsed.marker}" if parsed.marker else parsed.name


def _install(folder: Path, python: Path, packages: Packages, present: dict[str, str]) -> list[str]:
    """Returns why each listed package that is left out could not be installed."""
    replaced = set(map(_name, packages.named)).difference(_FIXED)
    (folder / "site-packages").mkdir(parents=True)
    (folder / "kept.txt").write_text("\n".join(pin for name, pin in present.items() if name not in replaced))
    (folder / "never.txt").write_text("\n".join(f"{name}; python_version < '0'" for name in _NEVER_ADDED))
    options: list[str | Path] = ["--quiet", "--compile-bytecode", "--python", python]
    # As addresses, since uv splits these two at spaces.
    options += ["--constraint", (folder / "kept.txt").as_uri(), "--override", (folder / "never.txt").as_uri()]

    def failure_of(*arguments: str) -> str | None:
        try:
            uv("pip", "install", *options, "--target", folder / "site-packages", *arguments)
        except InstallError as error:
            return str(error)
        return None

    failures = []
    for requirement in packages.listed:
        # An old version seldom builds on a newer Python.
        if failure_of("--only-binary", ":all:", requirement):
            if failure := failure_of(_without_version(requirement)):
                failures.append(f"{requirement} is left out: {failure}")
    if packages.named and (failure := failure_of("--", *packages.named)):
        raise MigrateError(f"could not add {', '.join(packages.named)} to {python}:\n{failure}")
    return failures


class _Incomplete(Exception):
    """Such a folder serves this run, and the next one tries again."""


def add_packages(python: Path, packages: Packages) -> Path | None:
    """A folder for the interpreter's path. What the runtime has already wins over the project's list."""
    if not (packages.named or packages.listed):
        return None
    # `pip freeze` would give a path, and no version, for what conda installed.
    pins = uv("pip", "list", "--format", "freeze", "--python", python).splitlines()
    present = {_name(pin): pin for pin in pins}
    settled = {*present, *_NEVER_ADDED, *map(_name, packages.named)}
    packages = Packages(packages.named, tuple(r for r in packages.listed if _name(r) not in settled))
    if not (packages.named or packages.listed):
        return None
    folder = folder_for("packages", (python, packages, pins))

    def fill(is_repair: bool) -> None:
        print(f"Adding {', '.join(packages.named + packages.listed)} in {folder} ...", file=sys.stderr)
        if failures := _install(folder, python, packages, present):
            raise _Incomplete("\n".join(failures))

    try:
        ensure(folder, fill)
    except _Incomplete as failures:
        print(failures, file=sys.stderr)
    return folder / "site-packages"
