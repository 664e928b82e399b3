"""The passes in their order, run over a whole project in memory."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from . import helpers
from .adapters import Adapters
from .analysis.modules import Module
from .analysis.project import Project
from .findings import Finding
from .passes import (
    aliases,
    calls,
    dygraph,
    imports,
    lookups,
    methods,
    operators,
    python_names,
    readers,
    standing_todos,
    static_mode,
    static_training,
)
from .placement import Placement
from .rewrite import Rewrite
from .rule import Rule, index
from .rules import RULES
from .syntax.source import parse

PASSES: list[Callable[[Rewrite], None]] = [
    # These see a pattern round a reference, and claim it before the rules do.
    aliases.run,
    lookups.run,
    readers.run,
    static_training.run,
    dygraph.run,
    methods.run,
    calls.run,
    # These wrap what a call has become.
    operators.run,
    python_names.run,
    static_mode.run,
    # Only now is it known what the module needs.
    imports.run,
    standing_todos.run,
]


@dataclass(frozen=True)
class File:
    """`root` is the folder in which its helper module may be put, or None for a file that is only read."""

    path: PurePath
    text: str
    root: PurePath | None


@dataclass
class Outcome:
    """`texts` holds the files that change and the helper modules."""

    texts: dict[PurePath, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    references_rewritten: int = 0


def migrate_files(files: Sequence[File], own_rules: Iterable[Rule] = ()) -> Outcome:
    outcome = Outcome()
    texts = {file.path: file.text for file in files}
    modules = {module: file for file in files if (module := _parsed(file, outcome))}
    rules = {**RULES, **index(own_rules)}
    project, adapters = Project(modules, rules), Adapters(rules)
    placement = Placement(project.modules, lambda path: not helpers.is_ours(texts[path]))
    rewrites = []
    for module, file in modules.items():
        is_helper_module = module.path.stem.startswith(helpers.MODULE) and helpers.is_ours(file.text)
        if file.root is not None and not is_helper_module:
            rewrite = Rewrite(project, module, adapters, placement.home(module, file.root))
            if _run_passes(rewrite, outcome):
                rewrites.append(rewrite)
    _add_helper_modules(rewrites, texts, outcome)
    return outcome


def _parsed(file: File, outcome: Outcome) -> Module | None:
    try:
        return Module(file.path, file.text)
    except (SyntaxError, ValueError) as error:
        line, reason = getattr(error, "lineno", None) or 0, getattr(error, "msg", error)
        finding = Finding("error", file.path, line, f"cannot be parsed as Python 3: {reason}")
    except (RecursionError, MemoryError):
        finding = Finding("error", file.path, 0, "is nested too deeply to be analysed")
    if file.root is not None:
        outcome.findings.append(finding)
    return None


def _run_passes(rewrite: Rewrite, outcome: Outcome) -> bool:
    path = rewrite.module.path
    try:
        for run in PASSES:
            run(rewrite)
        text = rewrite.editor.result()
        if text != rewrite.source.text:
            parse(text)
            outcome.texts[path] = text
    except RecursionError:
        outcome.findings.append(Finding("error", path, 0, "is nested too deeply to be rewritten"))
        return False
    except SyntaxError as error:
        message = (
            f"its rewrite would not parse, which is a fault in paddle-migrate: {error.msg}: {error.text!r}"
        )
        outcome.findings.append(Finding("error", path, 0, message))
        return False
    outcome.findings += rewrite.findings()
    outcome.references_rewritten += rewrite.references_rewritten
    return True


def _add_helper_modules(rewrites: list[Rewrite], existing: Mapping[PurePath, str], outcome: Outcome) -> None:
    """`import fluid_compat` finds one copy for a whole program, so the copies that can meet hold the same."""
    users = [rewrite for rewrite in rewrites if rewrite.helpers]
    by_family: dict[Module, set[str]] = {}
    for rewrite in users:
        if rewrite.helper_home.package is None or rewrite.helper_home.is_also_top_level:
            by_family.setdefault(rewrite.project.modules.family[rewrite.module], set()).update(
                rewrite.helpers
            )
    wanted: dict[PurePath, set[str]] = {}
    for rewrite in users:
        names = wanted.setdefault(rewrite.helper_home.path, set())
        names |= rewrite.helpers
        if rewrite.helper_home.package is None or rewrite.helper_home.is_also_top_level:
            names |= by_family[rewrite.project.modules.family[rewrite.module]]
    for path, names in wanted.items():
        available = users[0].adapters.helpers
        text = helpers.module_text((available[name] for name in names), available, existing.get(path))
        if text != existing.get(path):
            outcome.texts[path] = text
