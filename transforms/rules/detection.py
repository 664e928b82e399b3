"""Boxes, anchors and regions."""

from ..rule import call, moved
from .results import floating, several, tensor

_BOXES = tensor("float", 4)

RULES = [
    call(
        "layers.prior_box",
        "paddle.vision.ops.prior_box(input, image, min_sizes, max_sizes=max_sizes, "
        "aspect_ratios=aspect_ratios, variance=variance, flip=flip, clip=clip, steps=steps, offset=offset, "
        "min_max_aspect_ratios_order=min_max_aspect_ratios_order, name=name)",
        gives=several(_BOXES, _BOXES),
    ),
    call(
        "layers.box_coder",
        "paddle.vision.ops.box_coder(prior_box, prior_box_var, target_box, code_type=code_type, "
        "box_normalized=box_normalized, axis=axis, name=name)",
        gives=tensor("float", 3),
    ),
    call("layers.iou_similarity", "fluid_compat.iou_similarity", gives=floating("x", rank=2)),
    moved(
        "layers.yolo_box", "paddle.vision.ops.yolo_box", gives=several(tensor("float", 3), tensor("float", 3))
    ),
    moved("layers.yolov3_loss", "paddle.vision.ops.yolo_loss", gives=floating("x", rank=1)),
]
