"""Finding an interpreter that one of Paddle's wheels can be installed on."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from ...errors import MigrateError
from .installer import InstallError, output_of, uv


def version_of(python: str | Path) -> str | None:
    try:
        return output_of(python, "-E", "-c", "import sys; print('%d.%d' % sys.version_info[:2])")
    except InstallError:
        return None


def _installed(version: str) -> Iterator[str | Path]:
    yield sys.executable
    with suppress(InstallError):
        yield uv("python", "find", "--no-project", "--system", version)
    # uv does not see the versions that pyenv holds but has not activated.
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    yield from sorted(pyenv.glob(f"versions/{version}.*/bin/python"), reverse=True)


def _fetched(version: str, folder: Path, failures: list[InstallError]) -> Iterator[str | Path]:
    """Interpreters installed into `folder`, so that the user's own setup is left alone."""
    managed, conda_prefix = folder / "uv", folder / f"conda-{version}"
    yield from managed.glob(f"cpython-{version}.*/bin/python")
    yield conda_prefix / "bin/python"
    print(f"Fetching Python {version} ...", file=sys.stderr)
    try:
        uv("python", "install", "--no-bin", "--install-dir", managed, version)
        yield from managed.glob(f"cpython-{version}.*/bin/python")
    except InstallError as error:
        failures.append(error)
    if find_conda():
        shutil.rmtree(conda_prefix, ignore_errors=True)
        try:
            conda_create(conda_prefix, [f"python={version}"])
            yield conda_prefix / "bin/python"
        except InstallError as error:
            failures.append(error)


def find_conda() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def conda_create(prefix: Path, packages: Sequence[str]) -> None:
    channel = ["--override-channels", "-c", "conda-forge"]
    output_of(find_conda() or "conda", "create", "-qy", "-p", prefix, *channel, *packages)


def find_python(versions: Sequence[str], download_folder: Path, flag: str) -> Path:
    """An interpreter of one of `versions`, the first for choice. Fetches the first if none is installed."""
    failures: list[InstallError] = []
    sources = [(version, _installed(version)) for version in versions]
    with FileLock(download_folder.with_suffix(".lock")):
        for version, candidates in [
            *sources,
            (versions[0], _fetched(versions[0], download_folder, failures)),
        ]:
            for candidate in candidates:
                if version_of(candidate) == version:
                    return Path(candidate)
    reasons = "".join(f"{failure}\n" for failure in failures)
    raise MigrateError(
        f"Python {versions[0]} is needed, and none could be found or fetched:\n{reasons}"
        f"Set UV_PYTHON_INSTALL_MIRROR, or run `{shlex.quote(find_uv_bin())} python install {versions[0]}` "
        f"once the download can be reached. Or put conda on the PATH, or name an interpreter with {flag}"
    )
