"""Metrics in a section."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

from .basics import Tensor
from .lift_current import own_section
from .lift_lazy import current_call
from .lift_state import assign_to, kept_tensor
from .lift_values import overwrite


def area_under_curve(positives: Any, negatives: Any) -> float:
    """From how many samples of either kind fell into each bin of scores."""
    above = positives[::-1].cumsum()[::-1]
    area = float((negatives * (above - positives / 2)).sum())
    return area / (float(positives.sum()) * float(negatives.sum()) or 1)


@own_section
def running_auc(
    input: Tensor,
    label: Tensor,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The area over all batches and over the last `slide_steps`, and the counts that they come from."""
    call: Any = current_call()
    bins = num_thresholds + 1
    # As in 1.x: a row of bins for each recent batch, a row for their sum, and the number of batches.
    sizes = [[(slide_steps + 1) * bins + 1] if slide_steps else [1, bins]] * 2 + [[1, bins]] * 2
    states = [kept_tensor(call.unique("_generated_var"), size, 0, "int64") for size in sizes]
    if not paddle.in_dynamic_mode():
        return paddle.zeros([1], "float64"), paddle.zeros([1], "float64"), states
    scores = input.numpy().reshape(len(input), -1)[:, -1]
    found, truth = (np.nan_to_num(scores) * num_thresholds).astype("int64"), label.numpy().ravel()
    recent, overall = [], []
    for side, is_counted in enumerate([truth > 0, truth == 0]):
        counts, window = np.bincount(found[is_counted], minlength=bins), states[side].numpy().ravel()
        rows = window[: (slide_steps + 1) * bins].reshape(-1, bins)
        if slide_steps:
            rows[-1] -= rows[window[-1] % slide_steps]
            rows[window[-1] % slide_steps] = counts
            window[-1] += 1
        rows[-1] += counts
        recent.append(rows[-1])
        overall.append(states[side + 2].numpy()[0] + counts)
        overwrite(states[side], window)
        overwrite(states[side + 2], overall[-1])
    areas = [paddle.full([1], area_under_curve(*counts), "float64") for counts in (overall, recent)]
    return areas[0], areas[1], states


def eager_accuracy(
    input: Tensor, label: Tensor, k: int = 1, correct: Tensor = None, total: Tensor = None
) -> Tensor:
    """The accuracy in shape [1]. It writes the number of hits and of samples to `correct` and `total`."""
    share, rows = (
        paddle.metric.accuracy(input, label, k).reshape([1]),
        paddle.shape(input)[:1].astype("int32"),
    )
    if correct is not None:
        assign_to(paddle.round(share * rows.astype("float32")).astype("int32"), correct)
    if total is not None:
        assign_to(rows, total)
    return share
