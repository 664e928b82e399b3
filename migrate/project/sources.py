"""Finds and reads the files of a run."""

import io
import os
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import MigrateError
from ..transforms import Finding
from .exclusions import Exclusions, is_skipped
from .launch_scripts import is_shell_script, old_launch_flags
from .notebooks import Notebook
from .pins import lists_requirements, old_pins
from .settings import Settings

_MB = 1_000_000
MAX_CODE_SIZE = 2 * _MB
MAX_NOTEBOOK_SIZE = 100 * _MB
_SUFFIXES = (".py", ".ipynb")
_ENCODING_ADVICE = "Save it as UTF-8, or declare its encoding in its first line, as in `# coding: gbk`."


@dataclass(frozen=True)
class SourceFile:
    """`root` is the folder that was asked for, or None for a neighbour that is only read to resolve names."""

    path: Path
    root: Path | None
    content: bytes
    encoding: str
    text: str
    notebook: Notebook | None = None

    def with_text(self, text: str) -> bytes:
        if text == self.text:
            return self.content
        return (self.notebook.with_module(text) if self.notebook else text).encode(self.encoding)


class _Refused(Exception):
    """Says why a file cannot be taken."""


def _content(path: Path, limit: int) -> bytes:
    if not path.exists():
        raise _Refused("is a link to nothing")
    if not path.is_file():
        raise _Refused("is not a regular file")
    if path.stat().st_size > limit:
        raise _Refused(f"is too large: the limit is {limit // _MB} MB")
    return path.read_bytes()


def decoded(content: bytes) -> tuple[str, str]:
    """A module's text, and its encoding."""
    encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
    return content.decode(encoding), encoding


def _read_module(path: Path, root: Path | None) -> SourceFile:
    content = _content(path, MAX_CODE_SIZE)
    try:
        text, encoding = decoded(content)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise _Refused(f"is not valid {error.encoding.upper()} in line {line}. {_ENCODING_ADVICE}") from error
    except (SyntaxError, LookupError) as error:
        cause = "is not valid UTF-8" if "missing" in str(error) else f"cannot be decoded: {error}"
        raise _Refused(f"{cause}. {_ENCODING_ADVICE}") from error
    return SourceFile(path, root, content, encoding, text)


def _read_notebook(path: Path, root: Path | None) -> SourceFile:
    content = _content(path, MAX_NOTEBOOK_SIZE)
    encoding = "utf-8-sig" if content.startswith(b"\xef\xbb\xbf") else "utf-8"
    try:
        notebook = Notebook(content.decode(encoding))
    except UnicodeError as error:
        raise _Refused("is not UTF-8, as a notebook must be") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise _Refused(f"cannot be read as a notebook: {error}") from error
    if len(notebook.module) > MAX_CODE_SIZE:
        raise _Refused(f"has too much code: the limit is {MAX_CODE_SIZE // _MB} MB")
    return SourceFile(path, root, content, encoding, notebook.module, notebook)


@dataclass
class Sources:
    files: dict[Path, SourceFile] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    seen: set[Path] = field(default_factory=set)

    def read(self, path: Path, root: Path | None) -> None:
        if path in self.seen:
            return
        self.seen.add(path)
        try:
            if root and lists_requirements(path):
                self.findings += old_pins(path, _content(path, MAX_CODE_SIZE).decode(errors="replace"))
            if root and is_shell_script(path):
                self.findings += old_launch_flags(
                    path, _content(path, MAX_CODE_SIZE).decode(errors="replace")
                )
            if path.suffix in (".py", ""):
                self.files[path] = _read_module(path, root)
            elif path.suffix == ".ipynb":
                self.files[path] = _read_notebook(path, root)
        except OSError as error:
            self.fail(path, root, f"cannot be read: {error.strerror}")
        except _Refused as refusal:
            self.fail(path, root, str(refusal))

    def fail(self, path: Path, root: Path | None, message: str) -> None:
        if root is not None:
            self.findings.append(Finding("error", path, 0, message))


def resolve_paths(paths: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """The paths in full. A link to nothing stays itself, so that it can be named."""
    for path in map(Path, paths):
        if not os.path.lexists(path):
            raise MigrateError(f"{path} does not exist")
        if path.is_file() and path.suffix not in (*_SUFFIXES, "") and not lists_requirements(path):
            raise MigrateError(f"{path} is neither a Python file nor a notebook")
    return [
        *dict.fromkeys(p.resolve() if p.exists() else p.parent.resolve() / p.name for p in map(Path, paths))
    ]


def read_sources(paths: Sequence[Path], settings: Settings) -> Sources:
    sources, is_excluded = Sources(), False
    for path in sorted(paths, key=lambda path: len(path.parts)):
        exclusions = Exclusions(settings, path)
        if settings.force_exclude and any(map(exclusions.matches_pattern, (path, *path.parents))):
            is_excluded = True
        elif path.is_dir():
            is_excluded |= _read_folder(sources, path, exclusions)
        else:
            sources.read(path, path.parent)
    if not sources.files and not sources.findings and not is_excluded:
        raise MigrateError(f"there is no Python file in {', '.join(map(str, paths))}")
    for folder in dict.fromkeys(map(_surroundings, paths)):
        for neighbour in _modules_in(folder) if folder else ():
            sources.read(neighbour, None)
    return sources


def _read_folder(sources: Sources, root: Path, exclusions: Exclusions) -> bool:
    """Says whether anything was excluded."""

    def unreadable(error: OSError) -> None:
        sources.fail(Path(error.filename), root, f"cannot be read: {error.strerror}")

    any_hidden = False
    for folder, subfolders, names in os.walk(root, onerror=unreadable):
        inside = [path for path in map(Path(folder).joinpath, sorted(subfolders)) if not is_skipped(path)]
        inside += [
            p
            for p in map(Path(folder).joinpath, sorted(names))
            if p.suffix in _SUFFIXES or lists_requirements(p) or is_shell_script(p)
        ]
        for helper in (
            path for path in inside if path.name.startswith("fluid_compat") and exclusions.hide(path)
        ):
            sources.read(helper, None)  # Excluded or not, it may have to be added to.
        shown = [path for path in inside if not exclusions.hide(path)]
        any_hidden |= len(shown) < len(inside)
        subfolders[:] = [path.name for path in shown if path.name in subfolders]
        for path in (path for path in shown if path.name not in subfolders):
            if not os.path.islink(path) or not os.path.exists(path):
                sources.read(path, root)
            elif not path.resolve().is_relative_to(root):
                sources.fail(path, root, "is a link out of the tree, which is not followed")
    return any_hidden


def _surroundings(path: Path) -> Path | None:
    """Where the path can import from: the rest of its package, and the files beside a script."""
    folder = path if path.is_dir() else path.parent
    if path.is_dir() and not os.path.exists(folder / "__init__.py"):
        return None
    while os.path.exists(folder / "__init__.py") and os.path.exists(folder.parent / "__init__.py"):
        folder = folder.parent
    return folder


def _modules_in(folder: Path) -> Iterator[Path]:
    pending = [folder]
    for current in pending:
        yield from sorted(file for file in current.glob("*.py") if not file.is_symlink())
        pending += sorted(i.parent for i in current.glob("*/__init__.py") if not i.parent.is_symlink())
