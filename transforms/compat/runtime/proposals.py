"""Region proposals and their training targets, for the R-CNN family and RetinaNet."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F

from .basics import Tensor, run_operator
from .detection import as_floats, without_gradient
from .losses import off_zero
from .shapes import gather


def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    im_info: Tensor,
    anchors: Tensor,
    variances: Tensor,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    name: str | None = None,
    return_rois_num: bool = False,
) -> Any:
    """Proposals and their scores. `return_rois_num` adds the row at which each image's proposals end.

    paddle.vision.ops.generate_proposals knows no image scale, and so keeps other small boxes.
    """
    rois, probabilities, counts = run_operator(
        "generate_proposals",
        {
            "Scores": scores,
            "BboxDeltas": bbox_deltas,
            "ImInfo": im_info,
            "Anchors": anchors,
            "Variances": variances,
        },
        {"RpnRois": bbox_deltas.dtype, "RpnRoiProbs": scores.dtype, "RpnRoisNum": "int32"},
        pre_nms_topN=pre_nms_top_n,
        post_nms_topN=post_nms_top_n,
        nms_thresh=float(nms_thresh),
        min_size=float(min_size),
        eta=float(eta),
    )
    ends = [paddle.cumsum(counts.astype("int64"), 0)] if return_rois_num else []
    return without_gradient([rois, probabilities, *ends])


def collect_fpn_proposals(
    multi_rois: Any,
    multi_scores: Any,
    min_level: int,
    max_level: int,
    post_nms_top_n: int,
    name: str | None = None,
) -> Tensor:
    """The best proposals of all pyramid levels, grouped by image."""
    levels = max_level - min_level + 1
    inputs = {"MultiLevelRois": multi_rois[:levels], "MultiLevelScores": multi_scores[:levels]}
    outputs = {"FpnRois": multi_rois[0].dtype}
    return without_gradient(
        run_operator("collect_fpn_proposals", inputs, outputs, post_nms_topN=post_nms_top_n)
    )


def assign_anchors(
    operator: str,
    inputs: dict[str, Tensor],
    bbox_pred: Tensor,
    cls_logits: Tensor,
    classes: int,
    **attributes: Any,
) -> Any:
    """The scores and boxes predicted for the anchors that the operator samples, and then their targets."""
    outputs = dict.fromkeys(["LocationIndex", "ScoreIndex", "TargetLabel"], "int32")
    outputs.update(dict.fromkeys(["TargetBBox", "BBoxInsideWeight"], inputs["Anchor"].dtype))
    if "GtLabels" in inputs:
        outputs["ForegroundNumber"] = "int32"
    located, scored, *targets = without_gradient(run_operator(operator, inputs, outputs, **attributes))
    scores, boxes = cls_logits.reshape([-1, classes]), bbox_pred.reshape([-1, 4])
    return (gather(scores, scored), gather(boxes, located), *targets)


def rpn_target_assign(
    bbox_pred: Tensor,
    cls_logits: Tensor,
    anchor_box: Tensor,
    anchor_var: Tensor,
    gt_boxes: Tensor,
    is_crowd: Tensor,
    im_info: Tensor,
    rpn_batch_size_per_im: int = 256,
    rpn_straddle_thresh: float = 0.0,
    rpn_fg_fraction: float = 0.5,
    rpn_positive_overlap: float = 0.7,
    rpn_negative_overlap: float = 0.3,
    use_random: bool = True,
) -> Any:
    """Predicted scores, predicted boxes, target labels, target boxes and box weights of sampled anchors."""
    return assign_anchors(
        "rpn_target_assign",
        {"Anchor": anchor_box, "GtBoxes": gt_boxes, "IsCrowd": is_crowd, "ImInfo": im_info},
        bbox_pred,
        cls_logits,
        classes=1,
        rpn_batch_size_per_im=rpn_batch_size_per_im,
        rpn_straddle_thresh=float(rpn_straddle_thresh),
        rpn_fg_fraction=float(rpn_fg_fraction),
        rpn_positive_overlap=float(rpn_positive_overlap),
        rpn_negative_overlap=float(rpn_negative_overlap),
        use_random=use_random,
    )


def retinanet_target_assign(
    bbox_pred: Tensor,
    cls_logits: Tensor,
    anchor_box: Tensor,
    anchor_var: Tensor,
    gt_boxes: Tensor,
    gt_labels: Tensor,
    is_crowd: Tensor,
    im_info: Tensor,
    num_classes: int = 1,
    positive_overlap: float = 0.5,
    negative_overlap: float = 0.4,
) -> Any:
    """As rpn_target_assign for all anchors, and then each image's number of positive anchors plus one."""
    return assign_anchors(
        "retinanet_target_assign",
        {
            "Anchor": anchor_box,
            "GtBoxes": gt_boxes,
            "GtLabels": gt_labels,
            "IsCrowd": is_crowd,
            "ImInfo": im_info,
        },
        bbox_pred,
        cls_logits,
        classes=num_classes,
        positive_overlap=float(positive_overlap),
        negative_overlap=float(negative_overlap),
    )


def _cascade_inputs(rois: Tensor, is_crowd: Tensor, im_info: Tensor) -> dict[str, Tensor]:
    """What makes the operator take the regions of an earlier stage as 1.x did.

    It added no true boxes to them. It took each image's first regions for those, and did not rescale them.
    """

    def mark(rois: Any, is_crowd: Any, im_info: Any) -> Any:
        factors, crowded = np.ones_like(np.array(rois)), np.zeros(rois.shape()[0])
        starts, truths = rois.lod()[-1], np.split(np.array(is_crowd).ravel(), is_crowd.lod()[-1][1:-1])
        for start, end, flags, (*_, scale) in zip(starts, starts[1:], truths, np.array(im_info)):
            first = slice(start, min(start + len(flags), end))
            factors[first], crowded[first] = scale, flags[: end - start] != 0
        return factors, crowded.astype(factors.dtype)

    block = paddle.static.default_main_program().current_block()
    factors, crowded = (block.create_var(dtype=rois.dtype, shape=shape) for shape in ([-1, 4], [-1]))
    paddle.static.py_func(mark, [rois, is_crowd, im_info], [factors, crowded])
    # The operator drops a region whose overlap is 1, and a true box that it adds if that is a crowd.
    return {"RpnRois": rois * factors, "MaxOverlap": crowded, "IsCrowd": paddle.scale(is_crowd, 0, 1)}


def generate_proposal_labels(
    rpn_rois: Tensor,
    gt_classes: Tensor,
    is_crowd: Tensor,
    gt_boxes: Tensor,
    im_info: Tensor,
    batch_size_per_im: int = 256,
    fg_fraction: float = 0.25,
    fg_thresh: float = 0.25,
    bg_thresh_hi: float = 0.5,
    bg_thresh_lo: float = 0.0,
    bbox_reg_weights: Any = [0.1, 0.1, 0.2, 0.2],  # noqa: B006
    class_nums: int | None = None,
    use_random: bool = True,
    is_cls_agnostic: bool = False,
    is_cascade_rcnn: bool = False,
) -> Any:
    """Sampled regions, with their labels, box targets, inside weights and outside weights."""
    real = rpn_rois.dtype
    results = run_operator(
        "generate_proposal_labels",
        {
            "RpnRois": rpn_rois,
            "GtClasses": gt_classes,
            "IsCrowd": is_crowd,
            "GtBoxes": gt_boxes,
            "ImInfo": im_info,
            **(_cascade_inputs(rpn_rois, is_crowd, im_info) if is_cascade_rcnn else {}),
        },
        {
            "Rois": real,
            "LabelsInt32": gt_classes.dtype,
            "BboxTargets": real,
            "BboxInsideWeights": real,
            "BboxOutsideWeights": real,
            "MaxOverlapWithGT": real,
        },
        batch_size_per_im=batch_size_per_im,
        fg_fraction=float(fg_fraction),
        fg_thresh=float(fg_thresh),
        bg_thresh_hi=float(bg_thresh_hi),
        bg_thresh_lo=float(bg_thresh_lo),
        bbox_reg_weights=as_floats(bbox_reg_weights),
        class_nums=class_nums,
        use_random=use_random,
        is_cls_agnostic=is_cls_agnostic,
        is_cascade_rcnn=bool(is_cascade_rcnn),
    )
    return without_gradient(results)[:5]


def generate_mask_labels(
    im_info: Tensor,
    gt_classes: Tensor,
    is_crowd: Tensor,
    gt_segms: Tensor,
    rois: Tensor,
    labels_int32: Tensor,
    num_classes: int,
    resolution: int,
) -> Any:
    """The foreground regions, their positions among `rois`, and a mask target for each."""
    results = run_operator(
        "generate_mask_labels",
        {
            "ImInfo": im_info,
            "GtClasses": gt_classes,
            "IsCrowd": is_crowd,
            "GtSegms": gt_segms,
            "Rois": rois,
            "LabelsInt32": labels_int32,
        },
        {"MaskRois": rois.dtype, "RoiHasMaskInt32": gt_classes.dtype, "MaskInt32": gt_classes.dtype},
        num_classes=num_classes,
        resolution=resolution,
    )
    return without_gradient(results)


def sigmoid_focal_loss(
    x: Tensor, label: Tensor, fg_num: Tensor, gamma: float = 2.0, alpha: float = 0.25
) -> Tensor:
    """A loss for each row and class. Labels count from 1: 0 is the background, and -1 is ignored."""
    classes = paddle.arange(1, x.shape[1] + 1, dtype=label.dtype)
    is_class, is_counted = (label == classes).astype(x.dtype), (label != -1).astype(x.dtype)
    share = without_gradient(is_counted / paddle.clip(fg_num.astype(x.dtype), min=1.0))
    return F.sigmoid_focal_loss(off_zero(x), without_gradient(is_class), None, alpha, gamma, "none") * share
