"""The attributes of the collective `fleet` and of its strategy, which are no calls for a rule to take."""

import ast

from ..analysis.names import Reference
from ..rewrite import Rewrite
from ..signatures import FLUID
from ..syntax.code import Code

_COLLECTIVE = f"{FLUID}.incubate.fleet.collective"
_OPTIONS = {
    "exec_strategy": "execution_strategy",
    "use_local_sgd": "localsgd",
    **{
        name: name
        for name in (
            "fuse_all_reduce_ops hierarchical_allreduce_inter_nranks nccl_comm_num sync_batch_norm "
            "use_hierarchical_allreduce"
        ).split()
    },
}
_ADVICE = {
    "use_amp": "Set `amp`, and `amp_configs` for the loss scaling.",
    "amp_loss_scaling": "Set `amp_configs = {'init_loss_scaling': ...}`.",
    "forward_recompute": "Set `recompute`, and `recompute_configs` for the check points.",
    "recompute_checkpoints": "Set `recompute_configs = {'checkpoints': names}`.",
}
_OTHER_OPTION = "Remove it, or set it on a paddle.static.BuildStrategy that you assign to `build_strategy`."


def run(rewrite: Rewrite) -> None:
    for reference in rewrite.project.names.references(rewrite.module):
        node = reference.node
        if node in rewrite.claimed or not reference.api.startswith(_COLLECTIVE):
            continue
        if reference.api == f"{_COLLECTIVE}.DistributedStrategy":
            _options(rewrite, reference)
        elif program := _attribute(rewrite, reference, "main_program"):
            _call_instead(rewrite, reference, program, "fluid_compat.fleet_main_program")
        elif (program := _attribute(rewrite, reference, "startup_program")) and _has_one_startup(rewrite):
            _call_instead(rewrite, reference, program, "paddle.static.default_startup_program")


def _attribute(rewrite: Rewrite, reference: Reference, name: str) -> ast.expr | None:
    """The part of the reference that reads `fleet.<name>`."""
    node = reference.node
    while isinstance(node, ast.Attribute):
        if rewrite.project.names.external(rewrite.module, node) == f"{_COLLECTIVE}.fleet.{name}":
            return node if isinstance(node.ctx, ast.Load) else None
        node = node.value
    return None


def _has_one_startup(rewrite: Rewrite) -> bool:
    """It goes by the text, which says the same before and after a migration."""
    return not rewrite.project.is_spelled_near(rewrite.module, r"\bProgram\(")


def _call_instead(rewrite: Rewrite, reference: Reference, node: ast.expr, function: str) -> None:
    rewrite.claim(reference.node)
    rewrite.editor.replace(node, lambda: Code(f"{rewrite.spell(node, function)}()"))


def _options(rewrite: Rewrite, reference: Reference) -> None:
    parents = rewrite.source.parents
    assignment = parents[parents[reference.node]]
    for target in assignment.targets if isinstance(assignment, ast.Assign) else ():
        for use in rewrite.module.scopes.uses.get(target, ()):
            if not isinstance(option := parents[use], ast.Attribute):
                continue
            if option.attr not in _OPTIONS or isinstance(parents[option], ast.Attribute):
                advice = _ADVICE.get(option.attr, _OTHER_OPTION)
                rewrite.todo(option, f"`{option.attr}` of a strategy works otherwise in 2.x. {advice}")
            elif _OPTIONS[option.attr] != option.attr:
                end = rewrite.source.end(option)
                rewrite.editor.replace_text(end - len(option.attr), end, _OPTIONS[option.attr])
