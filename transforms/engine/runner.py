"""Runs passes over each module of a project, and gathers the helpers that they ask for."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from ..analysis.dygraph.name_scopes import is_before_1_7
from ..analysis.modules import Module, Modules, is_helper_module
from ..analysis.project import Project
from ..analysis.python2 import prints_to_files, python2_modules
from ..analysis.source_version import SourceVersion
from ..compat.helper_module import HEADER
from ..compat.placement import Placement
from ..syntax import python2
from ..syntax.source import MAX_DEPTH, check_syntax
from .adapters import Adapters
from .files import File, Options, Outcome
from .findings import Finding, own_fault
from .helper_files import add_helper_modules
from .rewrite import Rewrite, TakesIgnored
from .selection import ignored_spans
from .table import RuleTable

Pass = Callable[[Rewrite], None]
# Each with the id that selects it. The others go by the ids of the APIs that they rewrite.
Passes = Sequence[tuple[Pass, str | None]]
_TOO_DEEP = f"is nested too deeply: the limit is {MAX_DEPTH} levels of syntax"
# What came after 3.10: freer f-strings, t-strings, type parameters, `except*` and `[*shape]`
_MAY_BE_NEWER = re.compile(r"""f-string|\b[ft]r?["']|\n\s*(type \w|(def|class) \w+\[|except\b)|\[\*""")
_NEWER_SYNTAX = "This is Python {}.{}: for code that needs a newer one, run paddle-migrate on that.".format(
    *sys.version_info
)
_NEEDS_IGNORED = "this is ignored, but the code around it cannot be migrated without it. Port both by hand."


def run_passes(
    files: Sequence[File], passes: Passes, rules: RuleTable, unchanged: dict[PurePath, Module] | None = None
) -> Outcome:
    """`unchanged` is given the modules that keep their text, for a caller that goes on with them."""
    outcome = Outcome()
    modules = {module: file for file in files if (module := _parsed(file, outcome))}
    modules = _with_python2_marked(modules)
    stated = {module: file.stated_version for module, file in modules.items()}
    options = next((file.options for file in files if file.root), Options())
    project, adapters = Project(modules, rules.for_analysis(), stated, options.links), Adapters(rules)
    placement = Placement(project.modules, options.helpers, options.distributed_from)
    rewrites = []
    for module, file in modules.items():
        if (
            file.root is not None
            and not module.is_helper_module
            and _is_ours_to_change(project, module, file)
        ):
            home = placement.home(module, file.root)
            start = partial(Rewrite, project, module, rules, adapters, home, file.selection, file.options)
            if rewrite := _migrated(start, passes, file, outcome):
                rewrites.append(rewrite)
    add_helper_modules(rewrites, [*modules.values()], rules, adapters, outcome)
    for rewrite in rewrites:
        rewrite.editor.discard_edits()
    if unchanged is not None:
        as_read = (m for m, file in modules.items() if m.source.text == file.text and not m.was_python2)
        unchanged.update((module.path, module) for module in as_read if module.path not in outcome.texts)
    project.close()
    return outcome


def _parsed(file: File, outcome: Outcome) -> Module | None:
    try:
        if is_helper_module(file.path, file.text):
            check_syntax(file.text)
            # The first run had no helpers to analyse, and a later one is to find the same.
            return Module(file.path, HEADER)
        return Module(file.path, file.text)
    except (SyntaxError, ValueError) as error:
        if converted := python2.as_python3(file.text):
            return Module(file.path, converted, was_python2=True)
        line, reason = getattr(error, "lineno", None) or 0, getattr(error, "msg", error)
        message = f"has a syntax error: {reason}."
        if _MAY_BE_NEWER.search(f"{reason}\n{getattr(error, 'text', '')}"):
            message += f" {_NEWER_SYNTAX}"
        finding = Finding("error", file.path, line, message, original_line=line)
    except (RecursionError, MemoryError):
        finding = Finding("error", file.path, 0, _TOO_DEEP)
    if file.root is not None:
        outcome.findings.append(finding)
    return None


def _with_python2_marked(modules: dict[Module, File]) -> dict[Module, File]:
    """Converts the modules of Python 2 programs that happen to parse as Python 3."""
    converted = {}
    for module in python2_modules(modules):
        file, source = modules[module], module.source
        if not module.was_python2 and file.selection.wants("python"):
            spans = ignored_spans(source)
            lines = enumerate(source.line_starts, 1)
            kept = frozenset(line for line, start in lines if any(s.covers(start, "python") for s in spans))
            text = python2.as_python3(source.text, parses=not prints_to_files(module), kept_lines=kept)
            converted[module] = Module(file.path, text or source.text, was_python2=True)
    return {converted.get(module, module): file for module, file in modules.items()}


def files_in_python2(
    script: PurePath, texts: Mapping[PurePath, str], has_habit: Callable[[Project, Module], bool]
) -> set[PurePath]:
    """Those that a rewrite takes for Python 2, if `script` loads one. Else those it loads with a habit."""
    parsed = (_parsed(File(path, text, None), Outcome()) for path, text in texts.items())
    modules = {module.path: module for module in parsed if module}
    found = python2_modules(modules.values())
    loaded = Modules(modules.values()).closure(modules[script]) if script in modules else []
    if set(found).isdisjoint(loaded):
        project = Project(loaded, {})
        found = [module for module in loaded if has_habit(project, module)]
    return {module.path for module in found}


def _is_ours_to_change(project: Project, module: Module, file: File) -> bool:
    if module.was_python2 and not (project.belongs_to_paddle(module) and file.selection.wants("python")):
        return False
    return not any(span.is_whole_file(module.source) for span in ignored_spans(module.source))


def _after_passes(start: Callable[[], Rewrite], passes: Passes, blocked: dict[Pass, TakesIgnored]) -> Rewrite:
    """A pass that cannot do without an ignored reference is left out, and the module starts again."""
    rewrite = start()
    # What is left under a TODO in another module has had its effect on this one.
    is_finished = rewrite.project.versions.is_finished(rewrite.module)
    for run, name in passes:
        rewrite.freeze_for(name)
        if run not in blocked and (name is None or rewrite.selection.wants(name)):
            if is_finished and name not in (None, "python"):
                continue
            try:
                run(rewrite)
            except TakesIgnored as error:
                return _after_passes(start, passes, {**blocked, run: error})
    if rewrite.references_rewritten:
        rewrite.remarks += [("todo", error.args[0], _NEEDS_IGNORED, None) for error in blocked.values()]
    return rewrite


def _migrated(start: Callable[[], Rewrite], passes: Passes, file: File, outcome: Outcome) -> Rewrite | None:
    try:
        rewrite = _after_passes(start, passes, {})
        text = rewrite.editor.result()
        if text != file.text:
            check_syntax(text)
            outcome.texts[file.path] = text
    except RecursionError:
        outcome.findings.append(Finding("error", file.path, 0, _TOO_DEEP))
        return None
    except Exception as error:  # One file must not stop the others.
        outcome.findings.append(own_fault(file.path, error))
        return None
    outcome.findings += rewrite.findings()
    outcome.references_rewritten += rewrite.references_rewritten
    if text != file.text or rewrite.project.names.paddle_names(rewrite.module):
        outcome.source_versions[file.path] = _source_version(rewrite)
    return rewrite


def _source_version(rewrite: Rewrite) -> SourceVersion:
    """Dygraph code can also show its age by its arguments, for which values must be known first."""
    project, module = rewrite.project, rewrite.module
    version = project.versions.of(module)
    if version.release == "1.8" and is_before_1_7(project, module):
        version = SourceVersion("1.6", "its layers take a name scope, or its optimizers no parameters")
    is_held = not version.is_2 and not project.versions.shows_2_in(project.modules.family[module])
    return replace(version, is_held=is_held)
