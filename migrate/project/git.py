"""What Git knows of a project's files. Without Git, or outside a repository, that is nothing."""

import os
import shutil
import subprocess
from functools import partial
from pathlib import Path, PurePath

# A repository's own configuration could make Git start a program.
_GIT = "git --literal-pathspecs -c core.fsmonitor=false -c log.showSignature=false".split()
# In POSIX's syntax, for a line of a script or of a notebook's JSON
_USES_FLUID = r"^[^#]*(paddle\.|import ([^#]*[ ,(])?)fluid([^[:alnum:]_]|$)"


def _output(folder: PurePath, *arguments: str) -> bytes:
    if not (shutil.which("git") and os.path.isdir(folder)):
        return b""
    return subprocess.run([*_GIT, *arguments], cwd=folder, capture_output=True).stdout


def tracked_though_ignored(repository: Path) -> list[Path]:
    listed = _output(repository, *"ls-files -z --cached --ignored --exclude-standard".split())
    return [repository / os.fsdecode(name) for name in listed.split(b"\0") if name]


def _once_held(pattern: str, path: PurePath) -> bool:
    search = "log -1 --format=%H --follow --no-textconv --no-ext-diff".split()
    return bool(_output(path.parent, *search, f"-G{pattern}", "--", path.name))


once_imported_fluid = partial(_once_held, _USES_FLUID)
once_had_todo = partial(_once_held, r"TODO\(paddle-migrate\)")
