"""Losses with options that 2.x lacks."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F

from .basics import Tensor, as_rows


def off_zero(logit: Tensor) -> Tensor:
    """Paddle 3.3.1's gradient is 1 too low where a logit is exactly 0, so such a one is moved a little."""
    return logit + (logit == 0).astype(logit.dtype) * 1e-30 if paddle.in_dynamic_mode() else logit


def binary_cross_entropy_with_logits(logit: Tensor, label: Tensor, *args: Any, **options: Any) -> Tensor:
    return F.binary_cross_entropy_with_logits(off_zero(logit), label, *args, **options)


def sigmoid_cross_entropy_with_logits(
    x: Tensor, label: Tensor, ignore_index: int = -100, name: str | None = None, normalize: bool = False
) -> Tensor:
    """A loss for each element, zero where it is ignored. `normalize` divides by how many are not."""
    counted = (label.astype("int32") != ignore_index).astype(x.dtype)
    counted.stop_gradient = True
    loss = binary_cross_entropy_with_logits(x, label, reduction="none", name=name) * counted
    return loss / paddle.clip(paddle.sum(counted), min=1e-5) if normalize else loss


def smooth_l1(
    x: Tensor,
    y: Tensor,
    inside_weight: Tensor = None,
    outside_weight: Tensor = None,
    sigma: float | None = None,
) -> Tensor:
    """The sum over each row, in shape [N, 1]. The loss is quadratic below 1 / sigma**2."""
    square = 1.0 if sigma is None else float(sigma) ** 2
    has_weights = inside_weight is not None and outside_weight is not None
    difference = (x - y) * inside_weight.detach() if has_weights else x - y
    loss = F.smooth_l1_loss(difference, paddle.zeros_like(difference), "none", 1 / square) * square
    loss = loss * outside_weight.detach() if has_weights else loss
    return paddle.sum(as_rows(loss), axis=1, keepdim=True)
