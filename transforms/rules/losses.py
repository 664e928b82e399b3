"""Losses and accuracy. 1.x kept one value for each row, where 2.x takes the mean unless told otherwise."""

from ..analysis.dygraph.objects import is_graph_only
from ..analysis.project import Call
from ..analysis.training import feeds_arrays_as_they_are
from ..analysis.values import UNKNOWN, Value, sequence, tensors
from ..engine.rule import call, form, moved
from ..signatures import FLUID
from .results import always, floating, single, tensor

_CROSS_ENTROPY = "F.cross_entropy(input, label, soft_label=soft_label, {}reduction='none', use_softmax=False)"


def _loss_and_softmax(call: Call) -> Value:
    loss, both = floating("logits")(call), call.literal("return_softmax")
    return sequence([loss, loss]) if both is True else loss if both is False else UNKNOWN


def _ignored_labels_note(call: Call) -> str | None:
    if call.is_default("ignore_index") or call.literal("soft_label") is True:
        return None
    return (
        "an ignored label now gives no gradient. On 1.8.5 it gave one, and another on a GPU than on a CPU, "
        "unless the loss was masked afterwards."
    )


def _label_is_input(call: Call) -> bool:
    made = [getattr(statement, "value", statement) for statement in call.assignments("label")]
    inputs = f"{FLUID}.data", f"{FLUID}.layers.data"
    return bool(made) and all(call.project.bind(call.module, node, *inputs) for node in made)


def _as_column(call: Call) -> str | None:
    """Labels that are declared as a column are often fed as a vector, on which 2.6 raises."""
    labels = tensors(call.value("label"))
    may_be_vector = bool(labels) and all(t.has_open_rank and t.rank == 2 for t in labels)
    is_unshaped = (
        may_be_vector and not call.may_have_lod and feeds_arrays_as_they_are(call.project, call.module)
    )
    return "{}.reshape([-1, 1])" if is_unshaped else None


_MARGIN_RANKING = "F.margin_ranking_loss(left, right, {}, margin=margin, reduction='none', name=name)"

RULES = [
    call(
        "layers.cross_entropy",
        # With soft labels, 1.x passed over `ignore_index`, and 2.x refuses it.
        form(_CROSS_ENTROPY.format(""), drop="ignore_index", soft_label=True),
        form(_CROSS_ENTROPY.format(""), derive={"label": _as_column}),
        _CROSS_ENTROPY.format(""),
        form(_CROSS_ENTROPY.format("ignore_index=ignore_index, "), soft_label=False),
        _CROSS_ENTROPY.format("ignore_index=-100 if soft_label else ignore_index, "),
        gives=floating("input"),
    ),
    moved(
        "layers.softmax_with_cross_entropy",
        "F.softmax_with_cross_entropy",
        note=_ignored_labels_note,
        gives=_loss_and_softmax,
    ),
    call(
        "layers.sigmoid_cross_entropy_with_logits",
        form("F.binary_cross_entropy_with_logits(x, label, reduction='none', name=name)", is_graph_only),
        "fluid_compat.sigmoid_cross_entropy_with_logits",
        gives=floating("x"),
    ),
    moved("layers.square_error_cost", "F.square_error_cost", gives=floating("input")),
    moved("layers.log_loss", "F.log_loss", gives=floating("input")),
    call("layers.mse_loss", "F.mse_loss(input, label)", scalar=always, gives=single(tensor("float"))),
    call("layers.smooth_l1", "fluid_compat.smooth_l1", gives=floating("x", rank=2)),
    call(
        "layers.huber_loss",
        "F.smooth_l1_loss(input, label, reduction='none', delta=delta)",
        gives=floating("input"),
    ),
    call(
        "layers.margin_rank_loss",
        form(_MARGIN_RANKING.format("label"), _label_is_input),
        # 1.x gave the label no gradient. Without the copy, 2.6's executor negates it in place.
        _MARGIN_RANKING.format("paddle.assign(label).detach()"),
        gives=floating("left"),
    ),
    call(
        "layers.label_smooth",
        "F.label_smooth(label, prior_dist=prior_dist, epsilon=epsilon, name=name)",
        drop="dtype",
        gives=floating("label"),
    ),
    call(
        "layers.accuracy",
        "paddle.static.accuracy(input, label, k=k)",
        "fluid_compat.accuracy",
        scalar=always,
        gives=single(tensor("float32")),
    ),
]
