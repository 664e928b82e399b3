"""Dygraph code from before 1.7, where a name that 1.8.5 also has means something else."""

import ast
import re
from dataclasses import replace

from ...analysis.dygraph.name_scopes import SCOPED_LAYERS, is_before_1_7
from ...analysis.dygraph.objects import DYGRAPH, method_calls
from ...analysis.names import Reference
from ...analysis.project import Call
from ...analysis.values import is_number
from ...compat.helpers import runtime_helpers
from ...engine.rewrite import Rewrite
from ...engine.rule import Form
from ...engine.template import template
from ...signatures import FLUID
from ...syntax.binder import BindError, HiddenArguments
from ..calls import leave, migrate_call

_HELPERS = {
    **{api: f"Scoped{api.rpartition('.')[2]}" for api in (*SCOPED_LAYERS, f"{DYGRAPH}.Layer")},
    f"{DYGRAPH}.guard": "scoped_guard",
    f"{DYGRAPH}.load_dygraph": "load_scoped_dygraph",
}
_NO_PARAMETERS = (
    "before 1.7 an optimizer updated every parameter, and now it needs their list. Call it directly with its "
    "arguments written out, and migrate again."
)


def run(rewrite: Rewrite) -> None:
    project, module = rewrite.project, rewrite.module
    if not (is_before_1_7(project, module) or _was_before_1_7(rewrite)):
        return
    _no_operators_to_clear(rewrite)
    for reference in project.names.references(module):
        node, api, parent = reference.node, reference.api, rewrite.source.parents[reference.node]
        if node in rewrite.claimed:
            continue
        if reason := _other_arguments(rewrite, reference):
            leave(rewrite, reference, reason)
        elif api in _HELPERS and not _states_a_size(rewrite, parent):
            rewrite.claim(node)
            rewrite.rename(node, f"fluid_compat.{_HELPERS[api]}")
        elif api.startswith(f"{FLUID}.optimizer.") and project.modes.is_only_eager(module, node):
            _optimizer(rewrite, reference, parent)


def _was_before_1_7(rewrite: Rewrite) -> bool:
    """For a call that an earlier run left under a TODO. The helpers that it used tell."""
    project, module = rewrite.project, rewrite.module
    if module.imports_fluid or not project.names.references(module):
        return False
    migrated = set(project.versions.with_helpers(project.modules.family[module]))
    others = migrated.intersection(project.modes.companions(module))
    return any(other.attributes_named(*_HELPERS.values()) for other in others)


def _other_arguments(rewrite: Rewrite, reference: Reference) -> str | None:
    """Releases before 1.5 had other parameters still."""
    call = rewrite.source.parents[reference.node]
    if not isinstance(call, ast.Call) or call.func is not reference.node or _states_a_size(rewrite, call):
        return None
    helper = "FC" if reference.api.endswith(".FC") else _HELPERS.get(reference.api)
    try:
        if helper and (signature := runtime_helpers()[helper].signature):
            signature.bind(call)
    except HiddenArguments:
        pass
    except BindError as error:
        return f"this call fails on 1.6 too, since {error}. Correct it, and migrate again."
    return None


def _states_a_size(rewrite: Rewrite, call: ast.AST) -> bool:
    """A module that programs of several releases share may hold a layer in its later form."""
    return isinstance(call, ast.Call) and any(
        is_number(rewrite.project.value(rewrite.module, a)) for a in call.args[:1]
    )


def _optimizer(rewrite: Rewrite, reference: Reference, node: ast.AST) -> None:
    """It starts with no parameters. `minimize_all` hands it those that exist by then."""
    rule = rewrite.rules.get(reference.api)
    later = rule.signature if rule and rule.forms else None
    if rule is None or later is None or "parameter_list" not in later.names:
        return
    if not isinstance(node, ast.Call) or node.func is not reference.node:
        return leave(rewrite, reference, _NO_PARAMETERS)
    added = tuple(name for name in later.positional if name in ("parameter_list", "grad_clip"))
    signature = replace(
        later,
        positional=tuple(name for name in later.positional if name not in added),
        keyword_only=added,
        defaults={**later.defaults, "parameter_list": ()},
    )
    try:
        call = Call(rewrite.project, rewrite.module, node, reference.api, signature)
    except BindError:
        return leave(rewrite, reference, _NO_PARAMETERS)
    rule = rule.spelled_out([*call.arguments, "parameter_list"])
    if call.literal("regularization") is not None:
        rule = replace(rule, forms=tuple(map(_with_a_placeholder, rule.forms)))
    if migrate_call(rewrite, rule, call) is None:
        rewrite.claim(reference.node)


def _with_a_placeholder(form: Form) -> Form:
    text = re.sub(r"\bparameter_list\b(?!=)", "fluid_compat.no_parameters_yet()", form.template.text)
    return replace(form, template=template(text))


def _no_operators_to_clear(rewrite: Rewrite) -> None:
    """`_dygraph_tracer()._clear_ops()` freed a graph, which now goes with its tensors."""
    for call in method_calls([rewrite.module], "_clear_ops"):
        tracer = rewrite.project.bind(rewrite.module, call.receiver, f"{FLUID}.framework._dygraph_tracer")
        statement = rewrite.source.parents[call.node]
        if tracer and tracer.node.func not in rewrite.claimed and isinstance(statement, ast.Expr):
            rewrite.claim(tracer.node.func)
            rewrite.editor.remove(statement)
