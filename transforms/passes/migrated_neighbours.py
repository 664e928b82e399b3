"""1.x code beside a module that is 2.x already, as in a clone that was committed halfway through.

Where the original of that module is kept, it is analysed in its place, and nothing is found here.
"""

import ast
import re

from ..analysis.modules import Module
from ..analysis.names import Definition, External
from ..analysis.project import Project
from ..compat.helpers import MODULE, is_helper_module
from ..engine.files import Options
from ..engine.findings import TODO_MARK
from ..engine.rewrite import Rewrite
from ..signatures import FLUID, OLD

_UNFOLLOWED = (
    "{} is 2.x code, and no 1.x original of it is kept here. If it had one, put both files back, as from "
    "Git, and migrate them together: what they share was not analysed. If not, delete this line, or undo and "
    "migrate with `--from 2.4`, which says so for all files."
)
_PORTED = (
    "{} was migrated, and no original of it is kept here. What the two files share was "
    "not analysed: put both back, as from Git, and migrate them together."
)
_BETWEEN_STAGES = (
    "a part of this file was migrated earlier, and no original of it is kept here, so the rest was taken as "
    "2.x code. If it was 1.x code, put the file back, as from Git, and migrate it again."
)
_TAKEN_AWAY = (
    "{} no longer has `{}`, as after it was migrated, and no original of it is kept here. Put it back, as "
    "from Git, and migrate both files together."
)
_PASSED_ON = {"fluid": FLUID, "layers": f"{FLUID}.layers"}
# How a 1.x program chose between a graph and dygraph, and what the rules make of that
_SETS_MODE = re.compile(
    r"\b(Executor|(en|dis)able_(static|dygraph|imperative)|(dygraph|unique_name)\S*\.guard)$"
)
_HIGH_LEVEL = re.compile(
    r"paddle\.(Model|summary|callbacks|hapi|text|vision\.(datasets|models|transforms))\b"
)


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    _mark_lost_imports(rewrite)
    found = project.names.references(module)
    references: list[ast.AST] = [one.node for one in found if one.node not in rewrite.ignored]
    if not found and rewrite.selection.wants(FLUID):  # An import that it never uses shows its age too.
        references += module.paddle_imports
    stated = project.stated_versions.get(module)
    if not references or not _uses_fluid(project, module):
        return
    # An import of the helper module leaves no doubt, whatever release the code was for.
    ported = project.once(_with_helpers, project.modules.family[module])
    ported = [other for other in ported if not rewrite.options.has_original(other.path)]
    if module in ported:
        rewrite.todo(references[0], _BETWEEN_STAGES)
        return
    if stated and stated.is_held:  # The 2.x code came after the first run.
        return
    if other := next((other for other in ported if _run_together(project, module, other)), None):
        rewrite.todo(references[0], _PORTED.format(other.path.name))
        return
    if stated and stated.is_2:
        return
    is_for_1 = bool(stated) or not project.versions.of(module).is_2
    for other in project.once(_in_2_alone, project.modules.family[module]):
        if not _run_together(project, module, other):
            continue
        # Code for 2.0 to 2.4 ran beside fluid, and so does a program that takes an old package as it is.
        if project.versions.of(other).release == "2.6" or (
            project.modules.top_package(module) in (None, *other.folders)
            and (is_for_1 or project.once(_may_be_ported, other, rewrite.options))
        ):
            rewrite.todo(references[0], _UNFOLLOWED.format(other.path.name))
            return


def _run_together(project: Project, module: Module, other: Module) -> bool:
    return other in project.modes.companions(module) or module in project.modules.closure(other)


def _with_helpers(project: Project, family: Module) -> list[Module]:
    near = project.modules.near(family)
    return [module for module in near if any(a.name == MODULE for a in module.source.nodes(ast.alias))]


def _mark_lost_imports(rewrite: Rewrite) -> None:
    """`from common import fluid`, where `common` is migrated: nothing then shows that this is fluid."""
    names, modules, module = rewrite.project.names, rewrite.project.modules, rewrite.module
    for alias in module.source.nodes(ast.alias):
        statement = module.source.parents[alias]
        if alias.name in _PASSED_ON and names.of_binding(module, alias) == (Definition(module, alias),):
            assert isinstance(statement, ast.ImportFrom)
            origin = modules.at.get(modules.source_of(module, statement) or ())
            uses = (module.source.parents[use] for use in module.scopes.uses.get(alias, ()))
            members = (f"{_PASSED_ON[alias.name]}.{getattr(use, 'attr', '')}" for use in uses)
            # A package's `layers` may be a file of its own that is out of sight.
            if origin and (alias.name == "fluid" or origin.path.stem != "__init__"):
                if not origin.scopes.exported(alias.name) and any(member in OLD for member in members):
                    rewrite.todo(statement, _TAKEN_AWAY.format(origin.path.name, alias.name))


def _may_be_ported(project: Project, module: Module, options: Options) -> bool:
    """What needed no helper looks like code for 2.x. Without a history, only the user can tell them apart."""
    above = (other for other in project.modules.all if other.folders[0] in module.folders)
    if TODO_MARK in module.source.text or any(is_helper_module(m.path, m.source.text) for m in above):
        return True
    if (known := options.once_imported_fluid(module.path)) is not None:
        return known
    family = project.modules.near(module)
    # A program that is eager without saying so never ran on 1.x. A library leaves the mode to its caller.
    names = (name for other in family for name in project.names.paddle_names(other).values())
    is_eager = not any(map(_SETS_MODE.search, names)) and any(_runs_2(project, m) for m in family)
    return not is_eager and not any(_is_written_by_hand(project, m) for m in family)


def _runs_2(project: Project, module: Module) -> bool:
    """Whether it is a script for 2.x."""
    if project.modules.importers[module] or not project.versions.shows_2(module):
        return False
    statements = (s for s in module.source.nodes(ast.Expr) if isinstance(s.value, ast.Call))
    return bool(module.main_guards) or not all(map(module.function_of, statements))


def _is_written_by_hand(project: Project, module: Module) -> bool:
    """By a habit of 2.x that no rule writes: `nn.Linear`, `clear_grad()` or the high-level API."""
    names = project.names.paddle_names(module)
    aliases = (alias for statement in module.paddle_imports for alias in statement.names)
    return (
        any(map(_HIGH_LEVEL.match, names.values()))
        or (bool(names) and "clear_grad" in module.calls_by_name)
        or any(project.names.of_binding(module, alias) == (External("paddle.nn"),) for alias in aliases)
    )


def _in_2_alone(project: Project, family: Module) -> list[Module]:
    """None where any module mixes fluid with 2.x."""
    in_2 = [module for module in project.modules.near(family) if project.versions.shows_2(module)]
    return [] if any(_uses_fluid(project, module) for module in in_2) else in_2


def _uses_fluid(project: Project, module: Module) -> bool:
    """By any import, also another module's. What a run leaves under a TODO is spelled `paddle.fluid`."""
    source = module.source
    return module.imports_fluid or any(
        found.api.startswith(FLUID) and not source.text.startswith("paddle.", source.start(found.node))
        for found in project.names.references(module)
    )
