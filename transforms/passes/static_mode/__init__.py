"""1.x started in static mode and 2.x does not: decides which scripts call `paddle.enable_static()`."""

from ...analysis.modules import Module
from ...analysis.project import Project
from ...engine.rewrite import Rewrite
from . import library_mode


def run(rewrite: Rewrite) -> None:
    project, module, modes = rewrite.project, rewrite.module, rewrite.project.modes
    if modes.sets_own_mode(module):
        return
    if library_mode.libraries_of(rewrite).serves_dygraph(module):
        library_mode.run(rewrite)
    elif _needs_static_mode(project, module):
        rewrite.namespace.needs_static_mode = True


def _needs_static_mode(project: Project, module: Module) -> bool:
    modes = project.modes
    scripts = [script for script in modes.static_scripts_loading(module) if not _has_mode(project, script)]
    if not scripts:
        return False
    if module in scripts:
        # A launcher that does not import Paddle leaves it to the modules that drive the graph.
        return bool(project.names.references(module)) or not _drivers(project, module)
    is_left_to_it = any(not project.names.references(s) and module in _drivers(project, s) for s in scripts)
    return is_left_to_it or modes.builds_on_import(module)


def _has_mode(project: Project, script: Module) -> bool:
    if project.modes.sets_own_mode(script):
        return True
    # A module that was migrated earlier may be imported too late to help a script that is still 1.x.
    is_untouched = not project.modes.is_written_for_2(script) and project.names.references(script)
    return not is_untouched and any(map(project.modes.sets_own_mode, project.modules.closure(script)))


def _drivers(project: Project, script: Module) -> list[Module]:
    modes = project.modes
    return [
        m
        for m in project.modules.closure(script)
        if modes.drives_graph(m) and not modes.shares_with_dygraph(m)
    ]
