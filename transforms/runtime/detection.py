"""Boxes, anchors and regions."""

from __future__ import annotations

import paddle

from .basics import Tensor


def iou_similarity(x: Tensor, y: Tensor, box_normalized: bool = True, name: str | None = None) -> Tensor:
    """Intersection over union of each box in `x` with each box in `y`."""
    pixel = 0.0 if box_normalized else 1.0

    def area(low: Tensor, high: Tensor) -> Tensor:
        return paddle.prod(high - low + pixel, axis=-1)

    a, b = x.unsqueeze(1), y.unsqueeze(0)
    low, high = paddle.maximum(a[..., :2], b[..., :2]), paddle.minimum(a[..., 2:], b[..., 2:])
    shared = paddle.prod(paddle.clip(high - low + pixel, min=0.0), axis=-1)
    union = area(a[..., :2], a[..., 2:]) + area(b[..., :2], b[..., 2:]) - shared
    return paddle.divide(shared, union + 1e-10, name=name).detach()
