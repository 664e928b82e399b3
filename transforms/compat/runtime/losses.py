"""Losses with options that 2.x lacks."""

from __future__ import annotations

import paddle
import paddle.nn.functional as F

from .basics import Tensor


def sigmoid_cross_entropy_with_logits(
    x: Tensor, label: Tensor, ignore_index: int = -100, name: str | None = None, normalize: bool = False
) -> Tensor:
    """A loss for each element, zero where it is ignored. `normalize` divides by how many are not."""
    counted = (label.astype("int32") != ignore_index).astype(x.dtype)
    counted.stop_gradient = True
    loss = F.binary_cross_entropy_with_logits(x, label, reduction="none", name=name) * counted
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
    return paddle.sum(paddle.flatten(loss, 1), axis=1, keepdim=True)


def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Tensor:
    """As in 1.x, an ignored label has a loss of zero but still a gradient, unless the loss is masked.

    That was a fault of 1.x. To be rid of it, call F.softmax_with_cross_entropy with the same arguments.
    """
    options = soft_label, ignore_index, numeric_stable_mode
    loss, softmax = F.softmax_with_cross_entropy(logits, label, *options, True, axis)
    if not soft_label and ignore_index != -100 and not logits.stop_gradient:
        unignored = paddle.logsumexp(logits, axis, keepdim=True)
        if 0 <= ignore_index < logits.shape[axis]:
            unignored -= paddle.slice(logits, [axis], [ignore_index], [ignore_index + 1])
        is_ignored = (label == ignore_index).astype(loss.dtype)
        is_ignored.stop_gradient = True
        loss = loss + (unignored - unignored.detach()) * is_ignored
    return (loss, softmax) if return_softmax else loss
