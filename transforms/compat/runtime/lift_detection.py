"""Matching and suppressing boxes in a section. The lengths of a result count the boxes of each image."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

from .basics import Tensor
from .detection import without_gradient
from .lift_current import current_run
from .lift_lengths import as_arrays, lengths_of, with_levels


def eager_multiclass_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
    name: str | None = None,
    return_index: bool = False,
) -> Any:
    """Rows of label, score and four corners. If no image has a box, the result is [[-1]]."""
    per_image = lengths_of(bboxes).astype("int32") if len(scores.shape) == 2 else None
    limits = float(score_threshold), nms_top_k, keep_top_k, float(nms_threshold), normalized, float(nms_eta)
    # No public function has this operator's options.
    rows, index, counts = paddle._C_ops.multiclass_nms3(
        bboxes.detach(), scores.detach(), per_image, *limits, background_label
    )
    if not (counts.sum() or return_index):
        rows, counts = paddle.full([1, 1], -1, bboxes.dtype), paddle.ones([1])
    levels = [counts.astype("int64")]
    with_levels(rows, levels, "multiclass_nms")
    return (rows, with_levels(index, levels)) if return_index else rows


def eager_matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    return_index: bool = False,
    name: str | None = None,
) -> Any:
    limits = score_threshold, post_threshold, nms_top_k, keep_top_k
    rows, counts, index = paddle.vision.ops.matrix_nms(
        bboxes, scores, *limits, use_gaussian, gaussian_sigma, background_label, normalized, True
    )
    levels = [counts.astype("int64")]
    with_levels(without_gradient(rows), levels, "matrix_nms")
    return (rows, with_levels(index, levels)) if return_index else rows


def eager_bipartite_match(
    dist_matrix: Tensor,
    match_type: str | None = None,
    dist_threshold: float | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """For each image and column: the row that is greedily matched to it or -1, and their similarity."""
    has_images = current_run() and current_run().levels
    images = as_arrays(dist_matrix, lengths_of(dist_matrix)) if has_images else [dist_matrix.numpy()]
    matches = np.full([len(images), dist_matrix.shape[1]], -1, "int32")
    overlaps, least = np.zeros(matches.shape, images[0].dtype), 1e-6
    for table, match, overlap in zip(images, matches, overlaps):
        free = table.T.copy()
        while free.size and free.max() >= least:
            column, row = np.unravel_index(free.argmax(), free.shape)
            match[column], overlap[column] = row, table[row, column]
            free[column], free[:, row] = 0, 0
        if match_type == "per_prediction" and len(table):
            best = table.max(0)
            is_added = (match < 0) & (best >= max(least, 0.5 if dist_threshold is None else dist_threshold))
            match[is_added], overlap[is_added] = table.argmax(0)[is_added], best[is_added]
    return paddle.to_tensor(matches), paddle.to_tensor(overlaps)
