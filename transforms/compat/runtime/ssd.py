"""The head, the matching, the loss and the output of a single-shot detector."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F

from .basics import Tensor, run_operator, size_along
from .detection import as_floats, iou_similarity, multiclass_nms, without_gradient
from .shapes import declare_shape


def multi_box_head(
    inputs: Any,
    image: Tensor,
    base_size: int,
    num_classes: int,
    aspect_ratios: Any,
    min_ratio: Any = None,
    max_ratio: Any = None,
    min_sizes: Any = None,
    max_sizes: Any = None,
    steps: Any = None,
    step_w: Any = None,
    step_h: Any = None,
    offset: float = 0.5,
    variance: Any = [0.1, 0.1, 0.2, 0.2],  # noqa: B006
    flip: bool = True,
    clip: bool = False,
    kernel_size: Any = 1,
    pad: Any = 0,
    stride: Any = 1,
    name: str | None = None,
    min_max_aspect_ratios_order: bool = False,
) -> tuple[Tensor, ...]:
    """Locations [N, P, 4], scores [N, P, classes], priors [P, 4] and variances, over all feature maps."""
    if min_sizes is None and max_sizes is None:
        gap = (max_ratio - min_ratio) // (len(inputs) - 2)
        percents = [(10, 20), *((low, low + gap) for low in range(min_ratio, max_ratio + 1, gap))]
        min_sizes, max_sizes = ([base_size * pair[side] / 100 for pair in percents] for side in (0, 1))
    if steps is not None:
        step_w = step_h = steps

    def predict(features: Tensor, channels: int) -> Tensor:
        maps = paddle.static.nn.conv2d(features, channels, kernel_size, stride, pad)
        return maps.transpose([0, 2, 3, 1]).flatten(1)

    locations, scores, priors, variances = [], [], [], []
    for level, features in enumerate(inputs):
        prior, spread = paddle.vision.ops.prior_box(
            features,
            image,
            as_floats(min_sizes[level]),
            as_floats(max_sizes[level]),
            [] if aspect_ratios is None else as_floats(aspect_ratios[level]),
            variance,
            flip,
            clip,
            [step_w[level], step_h[level]] if step_w else [0.0, 0.0],
            offset,
            min_max_aspect_ratios_order,
        )
        locations.append(predict(features, prior.shape[2] * 4))
        scores.append(predict(features, prior.shape[2] * num_classes))
        priors.append(prior)
        variances.append(spread)
    if len(inputs) == 1:  # 1.x left the results of a single map in these shapes.
        return locations[0], scores[0], priors[0], variances[0]
    return (
        paddle.concat(locations, 1).reshape([0, -1, 4]),
        paddle.concat(scores, 1).reshape([0, -1, num_classes]),
        without_gradient(paddle.concat([prior.flatten(0, 2) for prior in priors])),
        without_gradient(paddle.concat([spread.flatten(0, 2) for spread in variances])),
    )


def bipartite_match(
    dist_matrix: Tensor,
    match_type: str | None = None,
    dist_threshold: float | None = None,
    name: str | None = None,
) -> Any:
    """For each image and column: the row that is greedily matched to it or -1, and their similarity."""
    results = run_operator(
        "bipartite_match",
        {"DistMat": dist_matrix},
        {"ColToRowMatchIndices": "int32", "ColToRowMatchDist": dist_matrix.dtype},
        match_type=match_type,
        dist_threshold=None if dist_threshold is None else float(dist_threshold),
    )
    return without_gradient(results)


def target_assign(
    input: Tensor,
    matched_indices: Tensor,
    negative_indices: Tensor = None,
    mismatch_value: Any = None,
    name: str | None = None,
) -> Tensor:
    """For each image and prior: the row of `input` that is matched to it, and a weight of 1.

    A prior without a match gets `mismatch_value`, and weighs 0 unless it is among the negatives.
    """
    rows, _ = paddle.static.nn.sequence_pad(input, paddle.zeros([1], input.dtype))
    priors = paddle.arange(size_along(matched_indices, 1), dtype="int32")
    images = paddle.arange(size_along(matched_indices, 0), dtype="int32").unsqueeze(1)
    everywhere = paddle.zeros_like(matched_indices)
    places = [images + everywhere, matched_indices.clip(min=0), priors % size_along(input, 1) + everywhere]
    picked = paddle.gather_nd(rows, paddle.stack(places, -1))
    is_matched = is_counted = matched_indices >= 0
    if negative_indices is not None:
        negatives, _ = paddle.static.nn.sequence_pad(negative_indices, paddle.full([1], -1, "int32"))
        is_negative = paddle.any(negatives == priors, axis=1)
        is_matched, is_counted = is_matched & ~is_negative, is_matched | is_negative
    kept = is_matched.unsqueeze(-1).astype(input.dtype)
    targets = picked * kept + (1 - kept) * (mismatch_value or 0)
    weights = is_counted.unsqueeze(-1).astype("float32")
    shape = matched_indices.shape
    return without_gradient(
        [declare_shape(targets, [*shape, input.shape[-1]]), declare_shape(weights, [*shape, 1])]
    )


def ssd_loss(
    location: Tensor,
    confidence: Tensor,
    gt_box: Tensor,
    gt_label: Tensor,
    prior_box: Tensor,
    prior_box_var: Tensor = None,
    background_label: int = 0,
    overlap_threshold: float = 0.5,
    neg_pos_ratio: float = 3.0,
    neg_overlap: float = 0.5,
    loc_loss_weight: float = 1.0,
    conf_loss_weight: float = 1.0,
    match_type: str = "per_prediction",
    mining_type: str = "max_negative",
    normalize: bool = True,
    sample_size: int | None = None,
) -> Tensor:
    """Each image's loss, in shape [N, 1], over the matched priors and the hardest of the others."""
    if mining_type != "max_negative":
        raise ValueError("mining_type must be 'max_negative'")
    matches, overlaps = bipartite_match(iou_similarity(gt_box, prior_box), match_type, overlap_threshold)
    labels, _ = target_assign(gt_label.reshape([-1, 1, 1]), matches, mismatch_value=background_label)
    codes = paddle.vision.ops.box_coder(prior_box, prior_box_var, gt_box)
    targets, is_positive = target_assign(codes, matches)
    is_positive = is_positive.squeeze(-1).astype(location.dtype)
    class_loss = F.softmax_with_cross_entropy(confidence, without_gradient(labels.astype("int64"))).squeeze(
        -1
    )
    box_loss = F.smooth_l1_loss(location, targets, reduction="none").sum(-1)

    is_candidate = (1 - is_positive) * (overlaps < neg_overlap).astype(location.dtype)
    hardest_first = paddle.argsort((class_loss + 1) * is_candidate, descending=True)
    wanted = paddle.floor(is_positive.sum(1, keepdim=True) * neg_pos_ratio)
    is_wanted = paddle.argsort(hardest_first).astype(location.dtype) < wanted
    is_counted = is_positive + is_candidate * is_wanted.astype(location.dtype)
    without_gradient([is_positive, is_counted])

    loss = conf_loss_weight * class_loss * is_counted + loc_loss_weight * box_loss * is_positive
    loss = loss.sum(1, keepdim=True)
    return loss / is_positive.sum() if normalize else loss


def detection_output(
    loc: Tensor,
    scores: Tensor,
    prior_box: Tensor,
    prior_box_var: Tensor,
    background_label: int = 0,
    nms_threshold: float = 0.3,
    nms_top_k: int = 400,
    keep_top_k: int = 200,
    score_threshold: float = 0.01,
    nms_eta: float = 1.0,
    return_index: bool = False,
) -> Tensor:
    """Decodes the boxes and suppresses overlaps. As in 1.x, `background_label` and `nms_eta` are ignored."""
    boxes = paddle.vision.ops.box_coder(prior_box, prior_box_var, loc, "decode_center_size")
    by_class = F.softmax(scores).transpose([0, 2, 1])
    return multiclass_nms(
        boxes, by_class, score_threshold, nms_top_k, keep_top_k, nms_threshold, return_index=return_index
    )


def detection_map(
    detect_res: Tensor,
    label: Tensor,
    class_num: int,
    background_label: int = 0,
    overlap_threshold: float = 0.3,
    evaluate_difficult: bool = True,
    has_state: Tensor = None,
    input_states: Any = None,
    out_states: Any = None,
    ap_version: str = "integral",
) -> Tensor:
    """Mean average precision. The states are the counts of boxes, true positives and false positives.

    As in 1.x, the background is class 0 whatever `background_label` says.
    """
    helper = paddle.framework.LayerHelper("detection_map")
    result, *fresh = map(
        helper.create_variable_for_type_inference, ["float32", "int32", "float32", "float32"]
    )
    inputs = {"DetectRes": detect_res, "Label": label, "HasState": has_state}
    outputs = {"MAP": result}
    for index, state in enumerate(["PosCount", "TruePos", "FalsePos"]):
        inputs[state] = input_states[index] if input_states else None
        outputs[f"Accum{state}"] = (out_states or fresh)[index]
    attributes = {
        "class_num": class_num,
        "overlap_threshold": float(overlap_threshold),
        "evaluate_difficult": evaluate_difficult,
        "ap_type": ap_version,
    }
    helper.append_op(type="detection_map", inputs=inputs, outputs=outputs, attrs=attributes)
    return without_gradient(result)
