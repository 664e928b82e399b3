"""Figures that are gathered over batches, on NumPy values."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import paddle

from .basics import Tensor


class MetricBase:
    """A metric whose state is its public attributes."""

    def __init__(self, name: str | None) -> None:
        self._name = type(self).__name__ if name is None else str(name)

    def __str__(self) -> str:
        return self._name

    def _state(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    def reset(self) -> None:
        for key, value in self._state().items():
            if isinstance(value, (int, float)):
                setattr(self, key, type(value)())
            else:
                setattr(self, key, np.zeros_like(value) if hasattr(value, "dtype") else None)

    def get_config(self) -> dict[str, Any]:
        return {"name": self._name, "states": copy.deepcopy(self._state())}


class CompositeMetric(MetricBase):
    """Several metrics over the same predictions."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self._metrics: list[Any] = []

    def add_metric(self, metric: Any) -> None:
        self._metrics.append(metric)

    def update(self, preds: Any, labels: Any) -> None:
        for metric in self._metrics:
            metric.update(preds, labels)

    def eval(self) -> list[Any]:
        return [metric.eval() for metric in self._metrics]


class Accuracy(MetricBase):
    """The weighted mean of the accuracies of batches."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.value = self.weight = 0.0

    def update(self, value: Any, weight: Any) -> None:
        if weight < 0:
            raise ValueError("A weight cannot be negative.")
        self.value = self.value + value * weight
        self.weight = self.weight + weight

    def eval(self) -> Any:
        if self.weight == 0:
            raise ValueError("There is nothing to average yet.")
        return self.value / self.weight


class WeightedAverage(Accuracy):
    """The weighted mean of any values."""

    def __init__(self) -> None:
        super().__init__()

    def add(self, value: Any, weight: Any) -> None:
        self.update(value, weight)


class Precision(MetricBase):
    """Of a yes-or-no prediction. Exactly 0.5 is a no, where paddle.metric.Precision takes it as a yes."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.tp = self.fp = 0

    def update(self, preds: Any, labels: Any) -> None:
        picked = np.ravel(labels)[np.rint(preds).ravel() == 1]
        self.tp += int(np.sum(picked == 1))
        self.fp += int(np.sum(picked != 1))

    def eval(self) -> float:
        return self.tp / max(self.tp + self.fp, 1)


class Recall(MetricBase):
    """Of a yes-or-no prediction."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.tp = self.fn = 0

    def update(self, preds: Any, labels: Any) -> None:
        answers = np.rint(preds).ravel()[np.ravel(labels) == 1]
        self.tp += int(np.sum(answers == 1))
        self.fn += int(np.sum(answers != 1))

    def eval(self) -> float:
        return self.tp / max(self.tp + self.fn, 1)


class Auc(MetricBase):
    """The area under the ROC curve. As in 1.x, `reset` does not clear it: make a new one for that."""

    def __init__(self, name: str | None, curve: str = "ROC", num_thresholds: int = 4095) -> None:
        super().__init__(name)
        self._auc = paddle.metric.Auc(curve, num_thresholds)

    def update(self, preds: Any, labels: Any) -> None:
        self._auc.update(preds, labels)

    def eval(self) -> float:
        return float(self._auc.accumulate())


class ChunkEvaluator(MetricBase):
    """Precision, recall and F1 from the counts that `chunk_eval` gives."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self.num_infer_chunks = self.num_label_chunks = self.num_correct_chunks = 0

    def update(self, num_infer_chunks: Any, num_label_chunks: Any, num_correct_chunks: Any) -> None:
        self.num_infer_chunks += num_infer_chunks
        self.num_label_chunks += num_label_chunks
        self.num_correct_chunks += num_correct_chunks

    def eval(self) -> tuple[Any, Any, Any]:
        correct = np.asarray(self.num_correct_chunks, float).item()
        precision, recall = (correct / n if n else 0 for n in (self.num_infer_chunks, self.num_label_chunks))
        return precision, recall, 2 * precision * recall / (precision + recall) if correct else 0


class EditDistance(MetricBase):
    """The mean edit distance, and the share of sequences with any error."""

    def __init__(self, name: str | None) -> None:
        super().__init__(name)
        self.total_distance = 0.0
        self.seq_num = self.instance_error = 0

    def update(self, distances: Any, seq_num: Any) -> None:
        self.total_distance += distances.sum()
        self.seq_num += seq_num
        self.instance_error += seq_num - (distances == 0).sum()

    def eval(self) -> tuple[Any, Any]:
        if self.seq_num == 0:
            raise ValueError("There is nothing to average yet.")
        return self.total_distance / self.seq_num, self.instance_error / self.seq_num


def accuracy(
    input: Tensor, label: Tensor, k: Any = 1, correct: Tensor = None, total: Tensor = None
) -> Tensor:
    """paddle.static.accuracy, with the result and the two counts in shape [1]."""
    share = paddle.static.accuracy(input, label, k).reshape([1])
    rows = paddle.shape(input)[:1].astype(share.dtype)
    for count, target in ((paddle.round(share * rows), correct), (rows, total)):
        if target is not None:
            paddle.assign(count.astype("int32"), target)
    return share


def auc(
    input: Tensor,
    label: Tensor,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """paddle.static.auc, with both areas in shape [1]."""
    overall, recent, states = paddle.static.auc(input, label, curve, num_thresholds, topk, slide_steps)
    for area in (overall, recent):
        paddle.assign(area.reshape([1]), area)  # In place, so that it keeps its name.
    return overall, recent, states
