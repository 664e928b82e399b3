"""Running uv with the user's mirrors, and with none of the current folder's settings."""

import configparser
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import site_config_dir, user_config_path
from uv import find_uv_bin

from ...errors import MigrateError

# pip's settings, each with the variables that mean the same to uv. The first of them is set.
_FOR_UV = {
    "index-url": ("UV_DEFAULT_INDEX", "UV_INDEX_URL"),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", "UV_INDEX"),
    "find-links": ("UV_FIND_LINKS",),
    "trusted-host": ("UV_INSECURE_HOST",),
    "cert": ("SSL_CERT_FILE",),
    "client-cert": ("SSL_CLIENT_CERT",),
    "proxy": ("ALL_PROXY", "HTTPS_PROXY", "https_proxy"),
}
_LISTS = {"extra-index-url": " ", "find-links": ","}
# These belong to whatever project the user's shell is in, and would change a shared runtime.
_OF_A_PROJECT = {
    "UV_CONSTRAINT",
    "UV_OVERRIDE",
    "UV_EXCLUDE",
    "UV_RESOLUTION",
    "UV_PROJECT",
    "UV_WORKING_DIR",
}


class InstallError(MigrateError):
    """What an installer said as it failed."""


def _pip_files() -> Iterator[Path]:
    """A later one wins, as in pip."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return
    for folder in (*site_config_dir("pip", multipath=True).split(os.pathsep), "/etc"):
        yield Path(folder, "pip.conf")
    for home in (
        Path.home() / ".pip",
        Path.home() / ".config/pip",
        user_config_path("pip"),
        Path(sys.prefix),
    ):
        yield home / "pip.conf"
    if named:
        yield Path(named)


def _pip_settings() -> dict[str, str]:
    files = configparser.RawConfigParser()
    try:
        files.read(_pip_files())
    except (configparser.Error, UnicodeError) as error:
        raise MigrateError(f"pip's settings cannot be read: {error}") from error
    sections = [files[name] for name in ("global", "install") if name in files]
    settings = {key.replace("_", "-"): value for section in sections for key, value in section.items()}
    given = {
        key: os.environ.get(f"PIP_{key.upper().replace('-', '_')}") or settings.get(key) for key in _FOR_UV
    }
    return {key: value for key, value in given.items() if value}


def _locations(text: str) -> Iterator[str]:
    """pip passes over a folder that is not there, and uv would stop."""
    for location in text.split():
        url = urlsplit(location)
        if url.scheme not in ("", "file"):
            yield location
        elif (folder := Path(url.path).expanduser()).exists():
            yield str(folder.absolute())


def _environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in _OF_A_PROJECT}
    for key, value in _pip_settings().items():
        value = _LISTS[key].join(_locations(value)) if key in _LISTS else " ".join(value.split())
        if value and not any(name in environment for name in _FOR_UV[key]):
            environment[_FOR_UV[key][0]] = value
    # As pip does, take a version from whichever index has it.
    environment.setdefault("UV_INDEX_STRATEGY", "unsafe-best-match")
    return environment


def output_of(*command: str | Path) -> str:
    """It runs in the root folder, since uv takes settings from the current one and those above it."""
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            errors="replace",
            stdin=subprocess.DEVNULL,
            cwd="/",
            env=_environment(),
        )
    except OSError as error:
        raise InstallError(str(error)) from error
    if done.returncode:
        raise InstallError((done.stderr.strip() or done.stdout.strip())[-1500:])
    return done.stdout.strip()


def uv(*arguments: str | Path) -> str:
    return output_of(find_uv_bin(), *arguments)
