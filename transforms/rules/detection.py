"""Boxes, anchors and regions."""

import ast

from ..analysis.modes import Mode
from ..analysis.project import Call
from ..analysis.values import UNKNOWN, Value, sequence
from ..engine.rule import Rule, call, form, moved, todo
from .results import Gives, floating, has_dtype, list_of, several, tensor

ONLY_IN_GRAPHS = "its operator needs a static graph in 2.x. Write the step with tensor functions."
_OPS = "paddle.vision.ops"
_GRID, _ROWS, _BATCHES = tensor("float", 4), tensor("float", 2), tensor("float", 3)
_INDICES, _SCORE = tensor("int32", 2), tensor("float", 1)
_BINS = "(pooled_height, pooled_width), spatial_scale=spatial_scale"


def _helper(name: str, gives: Gives, mode: Mode = Mode.EITHER, **details: object) -> Rule:
    return moved(f"layers.{name}", f"fluid_compat.{name}", gives=gives, mode=mode, **details)


def gone_in_3(call: Call) -> str | None:
    return f"{call.api} runs on 2.6, but Paddle 3 lacks its operator." if call.is_eager else None


def _detections(call: Call) -> Value:
    indexed = call.literal("return_index")
    return (
        sequence([_ROWS(call), _INDICES(call)])
        if indexed is True
        else _ROWS(call)
        if not indexed
        else UNKNOWN
    )


def _proposals(call: Call) -> Value:
    return several(_ROWS, _ROWS)(call) if call.is_default("return_rois_num") else UNKNOWN


def _takes_two_results(call: Call) -> bool:
    """Such a call fails on 2.4, which always gave three. So it was written for an earlier release."""
    match call.module.source.parents[call.node]:
        case ast.Assign(targets=[ast.Tuple(elts=[_, _] as targets)]):
            return ast.Starred not in map(type, targets)
    return False


def _refuse_later_proposals(call: Call) -> str | None:
    if _takes_two_results(call):
        return None
    return (
        "2.4 gave three results and other boxes than 1.8. Use paddle.vision.ops.generate_proposals, with "
        "im_info[:, :2] for the sizes. pixel_offset=False is as in 2.4, and True as in 1.8."
    )


def _reads_lengths(call: Call) -> bool:
    return not call.project.words_near(call.module).called.isdisjoint(["lod", "recursive_sequence_lengths"])


def _lost_lengths(call: Call) -> str | None:
    return (
        "2.4.2 lost the sequence lengths of the result. They are there, as in 1.8."
        if _reads_lengths(call)
        else None
    )


def _region_pool(name: str, rest: str) -> Rule:
    """Without counts, a graph takes the image of each region from the sequence lengths."""
    return call(
        f"layers.{name}",
        f"{_OPS}.{name}(input, rois, None, {_BINS}{rest})",
        f"{_OPS}.{name}(input, rois, fluid_compat.counts_between(rois_lod), {_BINS}{rest})",
        gives=floating("input", rank=4, batched=None),
    )


_ANCHORS = [
    call(
        "layers.prior_box",
        f"{_OPS}.prior_box(input, image, min_sizes, max_sizes=max_sizes, "
        "aspect_ratios=aspect_ratios, variance=variance, flip=flip, clip=clip, steps=steps, offset=offset, "
        "min_max_aspect_ratios_order=min_max_aspect_ratios_order, name=name)",
        gives=several(_GRID, _GRID),
    ),
    _helper("anchor_generator", several(_GRID, _GRID)),
    _helper("density_prior_box", several(tensor("float"), tensor("float")), note=gone_in_3),
    call(
        "layers.box_coder",
        f"{_OPS}.box_coder(prior_box, prior_box_var, target_box, code_type=code_type, "
        "box_normalized=box_normalized, axis=axis, name=name)",
        gives=_BATCHES,
    ),
    _helper("box_clip", floating("input")),
    _helper("box_decoder_and_assign", several(_ROWS, _ROWS), eager_todo=ONLY_IN_GRAPHS),
    _helper("polygon_box_transform", floating("input"), note=gone_in_3),
    _helper("iou_similarity", floating("x", rank=2)),
]

_SUPPRESSION = [
    _helper("multiclass_nms", _ROWS),
    moved("contrib.multiclass_nms2", "fluid_compat.multiclass_nms2", gives=_detections, mode=Mode.EITHER),
    _helper("locality_aware_nms", _ROWS),
    _helper("matrix_nms", _detections).on_2_4(
        form("fluid_compat.matrix_nms", _reads_lengths),
        "fluid_compat.matrix_nms(bboxes, scores, score_threshold, post_threshold, nms_top_k, keep_top_k, "
        "use_gaussian=use_gaussian, gaussian_sigma=gaussian_sigma, background_label=background_label, "
        "normalized=normalized, return_index=return_index, name=name, with_lengths=False)",
        note=_lost_lengths,
    ),
    _helper("detection_output", _detections),
    _helper("retinanet_detection_output", _ROWS),
]

_SINGLE_STAGE = [
    call(
        "layers.yolo_box",
        form(
            f"{_OPS}.yolo_box(x, img_size.astype('int32'), anchors, class_num, conf_thresh, "
            "downsample_ratio, clip_bbox=clip_bbox, name=name, scale_x_y=scale_x_y)",
            lambda call: has_dtype(call, "img_size", "int64", "float"),  # 1.x did not check it.
        ),
        f"{_OPS}.yolo_box",
        gives=several(_BATCHES, _BATCHES),
    ),
    moved(
        "layers.yolov3_loss",
        f"{_OPS}.yolo_loss",
        gives=floating("x", rank=1),
        former_keywords={"gtbox": "gt_box", "gtlabel": "gt_label", "gtscore": "gt_score"},
    ),
    _helper("multi_box_head", several(*[tensor("float")] * 4), Mode.LAYER),
    _helper("bipartite_match", several(_INDICES, _ROWS)),
    _helper("target_assign", several(tensor(None, 3), _BATCHES), Mode.LAYER),
    _helper("ssd_loss", _ROWS, Mode.LAYER),
    moved("layers.detection.detection_map", "fluid_compat.detection_map", gives=_SCORE, mode=Mode.LAYER),
    _helper("sigmoid_focal_loss", floating("x")),
    _helper("retinanet_target_assign", several(_ROWS, _ROWS, _INDICES, _ROWS, _ROWS, _INDICES), Mode.LAYER),
]

_TWO_STAGE = [
    _helper(
        "generate_proposals",
        _proposals,
        note="An image that has no proposal of `min_size` gets one box of zeros in 2.x. 1.8.5 gave none.",
    ).on_2_4(form("fluid_compat.generate_proposals", _takes_two_results), refuse=_refuse_later_proposals),
    _helper("rpn_target_assign", several(_ROWS, _ROWS, _INDICES, _ROWS, _ROWS), Mode.LAYER),
    _helper("generate_proposal_labels", several(_ROWS, _INDICES, _ROWS, _ROWS, _ROWS), Mode.LAYER),
    _helper("generate_mask_labels", several(_ROWS, _INDICES, _INDICES), Mode.LAYER),
    _helper("collect_fpn_proposals", _ROWS, Mode.LAYER),
    call(
        "layers.distribute_fpn_proposals",
        f"{_OPS}.distribute_fpn_proposals(fpn_rois, min_level, max_level, refer_level, refer_scale, "
        "pixel_offset=True, name=name)[:2]",
        gives=several(list_of(_ROWS), _INDICES),
        mode=Mode.LAYER,
    ),
    _region_pool("roi_align", ", sampling_ratio=sampling_ratio, aligned=False, name=name"),
    _region_pool("roi_pool", ""),
    call(
        "layers.psroi_pool",
        f"{_OPS}.psroi_pool(input, rois, None, {_BINS}, name=name)",
        drop="output_channels",  # It follows from the others.
        gives=_GRID,
        mode=Mode.LAYER,
    ),
    _helper("prroi_pool", _GRID).on_2_4(
        note="2.4.2 had a wrong gradient for `rois`. It is now the true one."
    ),
    _helper("deformable_roi_pooling", _GRID, Mode.LAYER),
    todo(
        "layers.roi_perspective_transform",
        "2.6 has no such operator. Work out each quadrilateral's homography, and sample with F.grid_sample.",
        Mode.LAYER,
    ),
]

RULES = [*_ANCHORS, *_SUPPRESSION, *_SINGLE_STAGE, *_TWO_STAGE]
