"""The attributes of the collective `fleet` and of its strategy, which are no calls for a rule to take."""

import ast

from ..analysis.names import Reference
from ..engine.call_edits import rename_method
from ..engine.rewrite import Rewrite
from ..rules.distributed import strategy_advice
from ..rules.optimizers import rate_stands_still
from ..signatures import FLUID
from ..syntax.binder import literal, passed
from ..syntax.code import Code
from ..syntax.source import called_word

_COLLECTIVE = f"{FLUID}.incubate.fleet.collective"
# The ways to ask for what 2.x does by itself
_DEFAULTS = {
    "mode": ("collective", "nccl2"),
    "collective_mode": ("grad_allreduce", None),
    "recompute_checkpoints": (None,),
}
_IN_CONFIGS = {
    "amp_loss_scaling": ("amp_configs", "dict(init_loss_scaling={})"),
    "recompute_checkpoints": ("recompute_configs", "dict(checkpoints=[getattr(v, 'name', v) for v in {}])"),
}


def run(rewrite: Rewrite) -> None:
    _computed_rates(rewrite)
    for reference in rewrite.project.names.references(rewrite.module):
        node = reference.node
        if node in rewrite.claimed or not reference.api.startswith(_COLLECTIVE):
            continue
        if reference.api == f"{_COLLECTIVE}.DistributedStrategy":
            _options(rewrite, reference)
        elif program := _attribute(rewrite, reference, "main_program", "_origin_program"):
            _call_instead(rewrite, reference, program, "fluid_compat.fleet_main_program")
        elif (program := _attribute(rewrite, reference, "startup_program")) and _has_one_startup(rewrite):
            _call_instead(rewrite, reference, program, "paddle.static.default_startup_program")


def _computed_rates(rewrite: Rewrite) -> None:
    """Also for code that gave a fluid optimizer to the fleet of 2.x."""
    project, module = rewrite.project, rewrite.module
    for call in module.calls_by_name.get("distributed_optimizer", ()):
        name, optimizer = project.names.external(module, call.func), passed(call, ["optimizer"], "optimizer")
        if optimizer and name and name.startswith((_COLLECTIVE, "paddle.distributed.fleet")):
            made = project.calls(project.modules.near(module), f"{FLUID}.optimizer.")
            if any(
                "learning_rate" in c.arguments and not c.is_eager and not rate_stands_still(c) for c in made
            ):
                if called_word(optimizer) != "for_fleet":
                    rewrite.wrap(optimizer, "fluid_compat.for_fleet(x)")


def _attribute(rewrite: Rewrite, reference: Reference, *names: str) -> ast.expr | None:
    """The part of the reference that reads one of these attributes of `fleet`."""
    node, wanted = reference.node, [f"{_COLLECTIVE}.fleet.{name}" for name in names]
    while isinstance(node, ast.Attribute):
        if rewrite.project.names.external(rewrite.module, node) in wanted:
            return node if isinstance(node.ctx, ast.Load) else None
        node = node.value
    return None


def _has_one_startup(rewrite: Rewrite) -> bool:
    return "Program" not in rewrite.project.words_near(rewrite.module).called


def _call_instead(rewrite: Rewrite, reference: Reference, node: ast.expr, function: str) -> None:
    rewrite.claim(reference.node)
    rewrite.wrap(node, f"{function}()")


def _options(rewrite: Rewrite, reference: Reference) -> None:
    parents = rewrite.source.parents
    assignment = parents[parents[reference.node]]
    for target in assignment.targets if isinstance(assignment, ast.Assign) else ():
        for use in rewrite.module.scopes.uses.get(target, ()):
            if not isinstance(option := parents[use], ast.Attribute):
                continue
            if _migrate_assignment(rewrite, option):
                rewrite.claimed.add(option)
                continue
            is_known = any(rule.owner == reference.api for rule in rewrite.rules.members.get(option.attr, ()))
            if not is_known or isinstance(parents[option], ast.Attribute):
                rewrite.claimed.add(option)
                rewrite.todo(option, strategy_advice(option.attr))


def _migrate_assignment(rewrite: Rewrite, option: ast.Attribute) -> bool:
    statement = rewrite.source.parents[option]
    if not isinstance(statement, ast.Assign) or statement.targets != [option]:
        return False
    if literal(statement.value) in _DEFAULTS.get(option.attr, ()):
        rewrite.editor.remove(statement)
    elif option.attr in _IN_CONFIGS:
        name, configs = _IN_CONFIGS[option.attr]
        rename_method(rewrite, option, name)
        rewrite.editor.wrap(statement.value, lambda code: Code(configs.format(code.as_atom)))
    else:
        return False
    return True
