"""What a project does with its static programs: questions that decide whether a plain 2.x class will do."""

import ast
import re

from ..signatures import FLUID
from .dygraph.objects import method_calls, per_family
from .modules import Module
from .project import Project

_COUNTS_STEPS = re.compile(r"\.layers\..*(_decay|_warmup|_step_counter)$")
_MAKES_GRADIENTS = {f"{FLUID}.gradients", f"{FLUID}.backward.append_backward"}


@per_family
def may_have_sparse_gradients(project: Project, modules: list[Module]) -> bool:
    for other in modules:
        for reference in project.names.references(other):
            call = project.bind(other, other.source.parents[reference.node])
            if call and "is_sparse" in call.arguments and call.literal("is_sparse") is not False:
                return True
    return False


@per_family
def may_fetch_gradients(project: Project, modules: list[Module]) -> bool:
    """Whether the code has a way to the gradient variables of a static program."""
    words = project.words_near(modules[0])
    calls = method_calls(modules, "minimize", "backward")
    return (
        any("@GRAD" in text for text in words.strings)
        or not words.names.isdisjoint({"grad_name", "grad_var_name", "grad_var_suffix"})
        or not _MAKES_GRADIENTS.isdisjoint(project.apis_near(modules[0]))
        or any(
            not isinstance(call.module.source.parents[call.node], ast.Expr)
            and not project.modes.is_only_eager(call.module, call.node)
            for call in calls
        )
    )


def is_data_parallel(project: Project, module: Module) -> bool:
    """Whether a step may take one batch for each of several devices."""
    return not project.words_near(module).called.isdisjoint({"with_data_parallel", "ParallelExecutor"})


def knows_of_trainers(project: Project, module: Module) -> bool:
    """Whether it was written to run as several processes, each of which reads its own share of the data."""
    words = project.words_near(module)
    return "num_trainers" in words.stored_attributes | words.keywords or any(
        ".fleet." in api for api in project.apis_near(module)
    )


@per_family
def counts_steps(project: Project, modules: list[Module]) -> bool:
    """Whether a graph may hold a counter that each run moves on, as every schedule does."""
    return any(map(_COUNTS_STEPS.search, project.apis_near(modules[0])))


def may_fetch_across_programs(project: Project, module: Module) -> bool:
    """Whether one program may be asked for a rate or counter that only another declares."""
    words, apis = project.words_near(module), project.apis_near(module)
    has_state = (
        counts_steps(project, module)
        or f"{FLUID}.layers.create_global_var" in apis
        or "_global_learning_rate" in words.called
        or names_the_rate(project, module)
    )
    return has_state and ("clone" in words.called or f"{FLUID}.Program" in apis)


@per_family
def names_the_rate(project: Project, modules: list[Module]) -> bool:
    return any(re.fullmatch(r"learning_rate_\d+", text) for text in project.words_near(modules[0]).strings)
