"""The options of a run: those that were passed, over those in `[tool.paddle-migrate]`."""

from collections.abc import Iterable
from dataclasses import dataclass
from keyword import iskeyword
from pathlib import Path
from typing import Any

from ..errors import MigrateError
from ..transforms import Selection, SourceVersion, Target, full_id
from .stated_version import chosen_version

OUTPUT_FORMATS = ("text", "json", "github")
_LISTS = ("select", "ignore", "exclude", "extend-exclude")
_CHOICES = {"to": ("static", "dygraph"), "output-format": OUTPUT_FORMATS}
_FLAGS = ("respect-gitignore", "force-exclude", "stock-adam")
_KEYS = (*_LISTS, *_CHOICES, *_FLAGS, "jobs", "from", "helpers")


@dataclass(frozen=True)
class Settings:
    """`exclude` holds each pattern with the folder that it starts from.

    `always_excluded` has those of the pyproject.toml, which is in `folder`.
    """

    to: Target
    selection: Selection
    exclude: tuple[tuple[Path, str], ...]
    always_excluded: tuple[tuple[Path, str], ...]
    respect_gitignore: bool
    force_exclude: bool
    jobs: int | None
    output_format: str
    source_version: SourceVersion | None
    stock_adam: bool
    helpers: str | None
    folder: Path | None
    # The paths are an installed package, whose files may be links into an installer's cache.
    is_installed: bool = False


def _configured(start: Path) -> tuple[Path, dict[str, Any]]:
    """The nearest pyproject.toml that has our table."""
    for file in (folder / "pyproject.toml" for folder in (start, *start.parents)):
        try:
            if file.is_file() and b"paddle-migrate" in (content := file.read_bytes()):
                import tomli

                table = tomli.loads(content.decode("utf-8-sig")).get("tool", {}).get("paddle-migrate")
                if table is not None:
                    return file, dict(table)
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise MigrateError(f"{file} cannot be read: {error}") from error
    return start / "pyproject.toml", {}


def _check(options: dict[str, Any], where: str) -> None:
    for key, value in options.items():
        if key not in _KEYS:
            raise MigrateError(f"{where}there is no option `{key}`. There are: {', '.join(_KEYS)}")
        if key in _LISTS and not (isinstance(value, list | tuple) and all(isinstance(v, str) for v in value)):
            raise MigrateError(f"{where}`{key}` is a list of strings, not {value!r}")
        if key in _CHOICES and value not in _CHOICES[key]:
            raise MigrateError(f"{where}`{key}` is one of {', '.join(_CHOICES[key])}, not {value!r}")
        if key in _FLAGS and not isinstance(value, bool):
            raise MigrateError(f"{where}`{key}` is true or false, not {value!r}")
        if key == "helpers" and not _is_module_name(value):
            raise MigrateError(f"{where}`helpers` names a module, such as mypackage.compat, not {value!r}")
        if key == "jobs" and not (type(value) is int and value > 0):
            raise MigrateError(f"{where}`jobs` is a number from 1 up, not {value!r}")


def _is_module_name(value: object) -> bool:
    words = value.split(".") if isinstance(value, str) else [""]
    return all(word.isidentifier() and not iskeyword(word) for word in words) and words[-1] != "py"


def _ids(names: Iterable[str]) -> tuple[str, ...]:
    ids = []
    for name in names:
        if (full := full_id(name)) is None:
            raise MigrateError(
                f"`{name}` is no rule id: name a 1.x API or module, such as layers.fc or optimizer, "
                "or one of operators, methods, python and static-mode"
            )
        ids.append(full)
    return tuple(ids)


def settings_for(start: Path, **passed: Any) -> Settings:
    """An option that is None was not passed."""
    given = {key.rstrip("_").replace("_", "-"): value for key, value in passed.items() if value is not None}
    file, configured = _configured(start)
    _check(configured, f"{file}: ")
    _check(given, "")
    options = configured | given
    # As in ruff, a passed `select` starts afresh, and a passed `ignore` adds to what is configured.
    ignore = [*([] if "select" in given else configured.get("ignore", [])), *given.get("ignore", [])]
    own = [*given.get("exclude", []), *given.get("extend-exclude", [])]
    kept = [
        *([] if "exclude" in given else configured.get("exclude", [])),
        *configured.get("extend-exclude", []),
    ]
    always_excluded = tuple((file.parent, pattern) for pattern in kept)
    return Settings(
        options.get("to", "static"),
        Selection(_ids(options.get("select", ["ALL"])), _ids(ignore)),
        (*always_excluded, *((base, p) for p in own for base in (Path.cwd(), start))),
        always_excluded,
        options.get("respect-gitignore", True),
        options.get("force-exclude", False),
        options.get("jobs"),
        options.get("output-format", "text"),
        chosen_version(options["from"]) if "from" in options else None,
        options.get("stock-adam", False),
        options.get("helpers"),
        file.parent if configured else None,
    )
