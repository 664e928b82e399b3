"""Figures that are gathered over batches."""

from ..analysis.modes import Mode
from ..engine.rule import moved, todo
from .results import list_of, several, tensor

_CLASSES = "MetricBase CompositeMetric Accuracy Precision Recall Auc ChunkEvaluator EditDistance"
_AREA = tensor("float64", 1)

RULES = [
    *(moved(f"metrics.{name}", f"fluid_compat.{name}") for name in _CLASSES.split()),
    moved("metrics.DetectionMAP", "fluid_compat.DetectionMAP", mode=Mode.LAYER),
    moved("evaluator.DetectionMAP", "fluid_compat.DetectionMAP", mode=Mode.LAYER),
    moved("evaluator.EditDistance", "fluid_compat.EditDistanceTotals", mode=Mode.LAYER),
    moved("evaluator.ChunkEvaluator", "fluid_compat.ChunkTotals", mode=Mode.LAYER),
    todo("evaluator.Evaluator", "Fetch each batch's figures, and add them up in a paddle.metric.Metric."),
    moved("average.WeightedAverage", "fluid_compat.WeightedAverage"),
    moved(
        "layers.auc",
        "fluid_compat.auc",
        mode=Mode.LAYER,
        gives=several(_AREA, _AREA, list_of(tensor("int64"))),
    ),
]
