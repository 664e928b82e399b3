"""Finds and reads the files of a run."""

import io
import os
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .errors import MigrateError
from .originals import FOLDER
from .transforms import Finding

_SKIPPED_FOLDERS = {
    FOLDER,
    ".git",
    ".hg",
    ".svn",
    ".tox",
    ".ipynb_checkpoints",
    "__pycache__",
    "node_modules",
    "site-packages",
}


@dataclass(frozen=True)
class SourceFile:
    """`root` is the folder that was asked for, or None for a neighbour that is only read to resolve names."""

    path: Path
    root: Path | None
    content: bytes
    encoding: str
    text: str


@dataclass
class Sources:
    files: dict[Path, SourceFile] = field(default_factory=dict)
    errors: list[Finding] = field(default_factory=list)

    def read(self, path: Path, root: Path | None) -> None:
        if path in self.files:
            return
        try:
            content = path.read_bytes()
            encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
            self.files[path] = SourceFile(path, root, content, encoding, content.decode(encoding))
        except OSError as error:
            self.fail(path, root, f"cannot be read: {error.strerror}")
        except (SyntaxError, UnicodeError):
            self.fail(
                path,
                root,
                "is not UTF-8, nor in an encoding that it declares: add a line such as `# coding: gbk`",
            )

    def fail(self, path: Path, root: Path | None, message: str) -> None:
        if root is not None:
            self.errors.append(Finding("error", path, 0, message))


def resolve_paths(paths: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """The paths in full, without those that lie inside another."""
    for path in map(Path, paths):
        if not path.exists():
            raise MigrateError(f"{path} does not exist")
        if path.is_file() and path.suffix not in (".py", ""):
            raise MigrateError(f"{path} is not a Python file")
    resolved = list(dict.fromkeys(Path(path).resolve() for path in paths))
    return [path for path in resolved if not any(other in path.parents for other in resolved)]


def read_sources(paths: Sequence[Path]) -> Sources:
    sources = Sources()
    for path in paths:
        if path.is_file():
            sources.read(path, path.parent)
        else:
            _read_folder(sources, path)
    if not sources.files and not sources.errors:
        raise MigrateError(f"there is no Python file in {', '.join(map(str, paths))}")
    for path in paths:
        for neighbour in _neighbours(path):
            sources.read(neighbour, None)
    return sources


def _read_folder(sources: Sources, root: Path) -> None:
    def unreadable(error: OSError) -> None:
        sources.fail(Path(error.filename), root, f"cannot be read: {error.strerror}")

    for folder, subfolders, names in os.walk(root, onerror=unreadable):
        subfolders[:] = sorted(name for name in subfolders if not is_skipped(Path(folder, name)))
        for path in (Path(folder, name) for name in sorted(names) if name.endswith(".py")):
            if not path.is_symlink():
                sources.read(path, root) if path.is_file() else sources.fail(
                    path, root, "is not a regular file"
                )
            elif not path.exists():
                sources.fail(path, root, "is a link to nothing")
            elif not path.resolve().is_relative_to(root):
                sources.fail(path, root, "is a link out of the tree, which is not followed")


def is_skipped(folder: Path) -> bool:
    is_environment = os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")
    return folder.name in _SKIPPED_FOLDERS or is_environment


def _neighbours(path: Path) -> Iterator[Path]:
    """What the path can import from round it: the rest of its package, and the files beside a script."""
    folder = path.parent if path.is_file() else path
    if path.is_dir() and not (folder / "__init__.py").exists():
        return
    while (folder / "__init__.py").exists() and (folder.parent / "__init__.py").exists():
        folder = folder.parent
    pending = [folder]
    for current in pending:
        yield from sorted(file for file in current.glob("*.py") if file.is_file())
        pending += sorted(
            init.parent for init in current.glob("*/__init__.py") if not init.parent.is_symlink()
        )
