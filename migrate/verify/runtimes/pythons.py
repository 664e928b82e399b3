"""Finding an interpreter that one of Paddle's wheels can be installed on."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from uv import find_uv_bin

from ...errors import MigrateError


def _output(*command: str | Path) -> str:
    """What a command prints, or nothing if it fails."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except OSError:
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""


def _version_of(python: str | Path) -> str:
    return _output(python, "-c", "import sys; print('%d.%d' % sys.version_info[:2])")


def _installed(version: str) -> Iterator[str | Path]:
    yield sys.executable
    yield _output(find_uv_bin(), "python", "find", "--no-project", "--no-config", "--system", version)
    # uv does not see the versions that pyenv holds but has not activated.
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    yield from sorted(pyenv.glob(f"versions/{version}.*/bin/python"), reverse=True)


def _fetched(version: str, folder: Path) -> Iterator[str | Path]:
    """Interpreters installed into `folder`, so that the user's own setup is left alone."""
    managed, conda_prefix = folder / "uv", folder / f"conda-{version}"
    yield from managed.glob(f"cpython-{version}.*/bin/python")
    yield conda_prefix / "bin/python"
    print(f"Fetching Python {version} ...", file=sys.stderr)
    _output(find_uv_bin(), "python", "install", "--no-bin", "--install-dir", managed, version)
    yield from managed.glob(f"cpython-{version}.*/bin/python")
    if conda := find_conda():
        shutil.rmtree(conda_prefix, ignore_errors=True)
        _output(*conda_create(conda, conda_prefix, [f"python={version}"]))
        yield conda_prefix / "bin/python"


def find_conda() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def conda_create(conda: str, prefix: Path, packages: Sequence[str]) -> list[str]:
    return [conda, "create", "-qy", "-p", str(prefix), "--override-channels", "-c", "conda-forge", *packages]


def find_python(versions: Sequence[str], download_folder: Path, flag: str) -> Path:
    """An interpreter of one of `versions`, the first for choice. Fetches the first if none is installed."""
    sources = [(version, _installed(version)) for version in versions]
    for version, candidates in [*sources, (versions[0], _fetched(versions[0], download_folder))]:
        for candidate in candidates:
            if candidate and _version_of(candidate) == version:
                return Path(candidate)
    raise MigrateError(
        f"Python {versions[0]} is needed, and none could be found or fetched. Install it with "
        f"`uv python install {versions[0]}` or `pyenv install {versions[0]}`, put conda on the PATH, "
        f"or name an interpreter that already has Paddle with {flag}."
    )
