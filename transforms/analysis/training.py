"""What a project does with its static programs: questions that decide whether a plain 2.x class will do."""

import ast
from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

from ..signatures import FLUID
from .dygraph.objects import method_calls
from .modules import Module
from .project import Project

Question = Callable[[Project, Module], bool]
_MAKES_GRADIENTS = {f"{FLUID}.gradients", f"{FLUID}.backward.append_backward"}


def _per_family(question: Question) -> Question:
    """Asks once for all the modules that imports tie together."""
    answers: WeakKeyDictionary[Project, dict[Module, bool]] = WeakKeyDictionary()

    @wraps(question)
    def ask(project: Project, module: Module) -> bool:
        known, family = answers.setdefault(project, {}), project.modules.family[module]
        if family not in known:
            known[family] = question(project, module)
        return known[family]

    return ask


@_per_family
def may_have_sparse_gradients(project: Project, module: Module) -> bool:
    for other in project.modules.near(module):
        for reference in project.names.references(other):
            call = project.bind(other, other.source.parents[reference.node])
            if call and "is_sparse" in call.arguments and call.literal("is_sparse") is not False:
                return True
    return False


@_per_family
def may_fetch_gradients(project: Project, module: Module) -> bool:
    """Whether the code has a way to the gradient variables of a static program."""
    words = project.words_near(module)
    calls = method_calls(list(project.modules.near(module)), "minimize", "backward")
    return (
        any("@GRAD" in text for text in words.strings)
        or not words.names.isdisjoint({"grad_name", "grad_var_name", "grad_var_suffix"})
        or not _MAKES_GRADIENTS.isdisjoint(project.apis_near(module))
        or any(
            not isinstance(call.module.source.parents[call.node], ast.Expr)
            and not project.modes.is_only_eager(call.module, call.node)
            for call in calls
        )
    )
