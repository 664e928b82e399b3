"""The installed package in which a traceback ends, and the command that migrates it."""

import os
import re
import shlex
from pathlib import Path

# A frame as Python prints it, and as IPython does in its older and newer releases.
_FRAME = re.compile(r'^\s*(?:File "([^"\n]+\.py)", line|File (.+\.py):\d|(.+\.py) in )', re.MULTILINE)
_INSTALLED = re.compile(r"(?P<site>.*[/\\](?:site|dist)-packages)[/\\](?P<package>\w+)")
_ON_THE_WAY = re.compile(r"[/\\](importlib|(site|dist)-packages[/\\](paddle|decorator|six))[/\\.]")


def ends_in_paddle(traceback: str) -> bool:
    frames = _files_in(traceback)
    found = _INSTALLED.match(frames[-1]) if frames else None
    return found is not None and found["package"] == "paddle"


def _files_in(traceback: str) -> list[str]:
    return ["".join(spellings) for spellings in _FRAME.findall(traceback)]


def advice_for_library(traceback: str) -> str | None:
    """None if the last line outside Paddle is not an installed package's."""
    files = [file for file in _files_in(traceback) if not _ON_THE_WAY.search(file)]
    if not files or not (found := _INSTALLED.match(files[-1])):
        return None
    command = ["paddle-migrate", "--package", found["package"]]
    python = _python_of(Path(os.path.expanduser(found["site"])))
    command += ["--python", python] if python else []
    hint = "" if python else "\nAdd --python EXE if its Python is not the `python` on your PATH."
    return (
        f"The error is in the installed package {found['package']}. If no newer release of it runs on "
        f"Paddle 2.6, migrate it where it is:\n    {shlex.join(command)}{hint}"
    )


def _python_of(site: Path) -> str:
    """The interpreter of an environment on this machine, or nothing."""
    places = (f"../../../bin/{site.parent.name}", "../../Scripts/python.exe", "../../python.exe")
    return next(filter(os.path.isfile, (os.path.normpath(site / place) for place in places)), "")
