"""Anchors, box arithmetic and non-maximum suppression.

Boxes of several images are rows of one tensor, whose sequence lengths say how many each image has.
"""

from __future__ import annotations

from typing import Any

import paddle

from .basics import Tensor, in_old_graph, run_operator


def without_gradient(results: Any) -> Any:
    """Stops the gradient at a tensor, or at each of a list. Unlike `detach`, it keeps sequence lengths."""
    for result in paddle.utils.flatten(results):
        result.stop_gradient = True
    return tuple(results) if isinstance(results, list) else results


def as_floats(values: Any) -> list[float]:
    """One number or several, as the list that an operator wants."""
    return [float(value) for value in paddle.utils.flatten(values)]


def iou_similarity(x: Tensor, y: Tensor, box_normalized: bool = True, name: str | None = None) -> Tensor:
    """Intersection over union of each box in `x` with each box in `y`."""
    if in_old_graph():  # The operator keeps the sequence lengths of `x`.
        inputs = {"X": x, "Y": y}
        return without_gradient(
            run_operator("iou_similarity", inputs, {"Out": x.dtype}, box_normalized=box_normalized)
        )
    pixel = 0.0 if box_normalized else 1.0

    def area(low: Tensor, high: Tensor) -> Tensor:
        return paddle.prod(high - low + pixel, axis=-1)

    a, b = x.unsqueeze(1), y.unsqueeze(0)
    low, high = paddle.maximum(a[..., :2], b[..., :2]), paddle.minimum(a[..., 2:], b[..., 2:])
    shared = paddle.prod(paddle.clip(high - low + pixel, min=0.0), axis=-1)
    union = area(a[..., :2], a[..., 2:]) + area(b[..., :2], b[..., 2:]) - shared
    return paddle.divide(shared, union + 1e-10).detach()


def anchor_generator(
    input: Tensor,
    anchor_sizes: Any = None,
    aspect_ratios: Any = None,
    variance: Any = [0.1, 0.1, 0.2, 0.2],  # noqa: B006
    stride: Any = None,
    offset: float = 0.5,
    name: str | None = None,
) -> Any:
    """Anchors and their variances for each position of a feature map, both [H, W, anchors, 4]."""
    results = run_operator(
        "anchor_generator",
        {"Input": input},
        {"Anchors": input.dtype, "Variances": input.dtype},
        anchor_sizes=as_floats(anchor_sizes),
        aspect_ratios=as_floats(aspect_ratios),
        variances=as_floats(variance),
        stride=as_floats(stride),
        offset=float(offset),
    )
    return without_gradient(results)


def density_prior_box(
    input: Tensor,
    image: Tensor,
    densities: Any = None,
    fixed_sizes: Any = None,
    fixed_ratios: Any = None,
    variance: Any = [0.1, 0.1, 0.2, 0.2],  # noqa: B006
    clip: bool = False,
    steps: Any = [0.0, 0.0],  # noqa: B006
    offset: float = 0.5,
    flatten_to_2d: bool = False,
    name: str | None = None,
) -> Any:
    """Prior boxes and their variances, with each size repeated on a density x density grid in a cell."""
    results = run_operator(
        "density_prior_box",
        {"Input": input, "Image": image},
        {"Boxes": input.dtype, "Variances": input.dtype},
        densities=[int(density) for density in densities],
        fixed_sizes=as_floats(fixed_sizes),
        fixed_ratios=as_floats(fixed_ratios),
        variances=as_floats(variance),
        clip=clip,
        step_w=float(steps[0]),
        step_h=float(steps[1]),
        offset=float(offset),
        flatten_to_2d=flatten_to_2d,
    )
    return without_gradient(results)


def box_clip(input: Tensor, im_info: Tensor, name: str | None = None) -> Tensor:
    """Moves corners inside their image. A row of `im_info` is height, width and scale."""
    return run_operator("box_clip", {"Input": input, "ImInfo": im_info}, {"Output": input.dtype})


def box_decoder_and_assign(
    prior_box: Tensor,
    prior_box_var: Tensor,
    target_box: Tensor,
    box_score: Tensor,
    box_clip: float,
    name: str | None = None,
) -> Any:
    """The decoded box of every class, and that of the best class other than the background."""
    return run_operator(
        "box_decoder_and_assign",
        {"PriorBox": prior_box, "PriorBoxVar": prior_box_var, "TargetBox": target_box, "BoxScore": box_score},
        {"DecodeBox": prior_box.dtype, "OutputAssignBox": prior_box.dtype},
        box_clip=float(box_clip),
    )


def polygon_box_transform(input: Tensor, name: str | None = None) -> Tensor:
    """Turns the offsets that EAST predicts, at a quarter of the image's size, into coordinates."""
    return run_operator("polygon_box_transform", {"Input": input}, {"Output": input.dtype})


def suppress_boxes(operator: str, bboxes: Tensor, scores: Tensor, **attributes: Any) -> Any:
    """The boxes that an NMS operator keeps, and their positions in the input if it tells them."""
    outputs = {"Out": bboxes.dtype}
    if operator == "multiclass_nms2":
        outputs["Index"] = "int32"
    for key in ("score_threshold", "nms_threshold", "nms_eta"):
        attributes[key] = float(attributes[key])
    return without_gradient(
        run_operator(operator, {"BBoxes": bboxes, "Scores": scores}, outputs, **attributes)
    )


def multiclass_nms(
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
    return suppress_boxes(
        "multiclass_nms2" if return_index else "multiclass_nms",
        bboxes,
        scores,
        score_threshold=score_threshold,
        nms_top_k=nms_top_k,
        keep_top_k=keep_top_k,
        nms_threshold=nms_threshold,
        normalized=normalized,
        nms_eta=nms_eta,
        background_label=background_label,
    )


def multiclass_nms2(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
    return_index: bool = False,
    name: str | None = None,
) -> Any:
    """As `multiclass_nms`, but the result has no row if no image has a box."""
    limits = score_threshold, nms_top_k, keep_top_k, nms_threshold
    rows, index = multiclass_nms(bboxes, scores, *limits, normalized, nms_eta, background_label, name, True)
    return (rows, index) if return_index else rows


def locality_aware_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = -1,
    name: str | None = None,
) -> Tensor:
    """NMS for one class, after neighbouring boxes that overlap have been merged."""
    return suppress_boxes(
        "locality_aware_nms",
        bboxes,
        scores,
        score_threshold=score_threshold,
        nms_top_k=nms_top_k,
        keep_top_k=keep_top_k,
        nms_threshold=nms_threshold,
        normalized=normalized,
        nms_eta=nms_eta,
        background_label=background_label,
    )


def matrix_nms(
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
    with_lengths: bool = True,
) -> Any:
    """paddle.vision.ops.matrix_nms with the results of 1.x: rows with sequence lengths, not with counts."""
    limits = score_threshold, post_threshold, nms_top_k, keep_top_k
    rows, counts, index = paddle.vision.ops.matrix_nms(
        bboxes, scores, *limits, use_gaussian, gaussian_sigma, background_label, normalized, True, name=name
    )
    if with_lengths and in_old_graph():
        offsets = paddle.concat([paddle.zeros([1], "int32"), paddle.cumsum(counts, 0, "int32")])
        rows, index = (
            without_gradient(run_operator("lod_reset", {"X": x, "Y": offsets}, {"Out": x.dtype}))
            for x in (rows, index)
        )
    return (rows, index) if return_index else rows


def retinanet_detection_output(
    bboxes: Any,
    scores: Any,
    anchors: Any,
    im_info: Tensor,
    score_threshold: float = 0.05,
    nms_top_k: int = 1000,
    keep_top_k: int = 100,
    nms_threshold: float = 0.3,
    nms_eta: float = 1.0,
) -> Tensor:
    """Decodes the boxes of all pyramid levels and suppresses overlaps. As in 1.x, `nms_eta` is ignored."""
    result = run_operator(
        "retinanet_detection_output",
        {"BBoxes": bboxes, "Scores": scores, "Anchors": anchors, "ImInfo": im_info},
        {"Out": scores[0].dtype},
        score_threshold=float(score_threshold),
        nms_top_k=nms_top_k,
        keep_top_k=keep_top_k,
        nms_threshold=float(nms_threshold),
        nms_eta=1.0,
    )
    return without_gradient(result)
