"""Layers that get `False` for a parameter. Until 2.4 a batch norm kept it, and a recurrent layer did not."""

import ast
from functools import partial

from ..analysis.dygraph.lineage import Place, origins, sources
from ..engine.rewrite import Rewrite
from ..signatures import NEW
from ..syntax.binder import literal, passed

_BATCH_NORMS = {
    f"paddle.nn.{name}" for name in ("BatchNorm1D", "BatchNorm2D", "BatchNorm3D", "SyncBatchNorm")
}
_RECURRENT = {f"paddle.nn.{name}{part}" for name in ("SimpleRNN", "LSTM", "GRU") for part in ("", "Cell")}


def run(rewrite: Rewrite) -> None:
    if rewrite.project.versions.of(rewrite.module).release != "2.4":
        return
    for node, name in rewrite.project.names.paddle_names(rewrite.module).items():
        if name in _BATCH_NORMS:
            for given in _may_be_false(rewrite, node, name, "weight_attr", "bias_attr"):
                if literal(given) is False:
                    frozen = partial(rewrite.write, given, "paddle.ParamAttr(trainable=False)")
                    rewrite.editor.replace(given, frozen)
                else:
                    rewrite.wrap(given, "fluid_compat.frozen_if_false(x)")
        elif name in _RECURRENT and _may_be_false(rewrite, node, name, "bias_ih_attr", "bias_hh_attr"):
            rewrite.wrap(node, "fluid_compat.with_optional_biases(x)")


def _may_be_false(rewrite: Rewrite, layer: ast.expr, name: str, *parameters: str) -> list[ast.expr]:
    """Of the arguments for these parameters, those that are not shown to be something else."""
    project, call, signature = rewrite.project, rewrite.source.call_of(layer), NEW.signature(name)
    if call is None or signature is None:
        return []

    def may_give_false(place: Place) -> bool:
        module, node, _ = place
        if isinstance(node, ast.Constant):
            return node.value is False
        is_of_paddle = (project.names.callee(module, node) or "").startswith("paddle.")
        return isinstance(node, ast.arg) or not (is_of_paddle or sources(project, place))

    arguments = (passed(call, signature.positional, parameter) for parameter in parameters)
    return [
        given
        for given in arguments
        if given is not None and not isinstance(given, ast.Starred)
        if any(map(may_give_false, origins(project, rewrite.module, given)))
    ]
