"""Losses that 2.6 computes otherwise than 2.4 did, or wrongly."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F

from .basics import Tensor


def safe_nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """F.nll_loss, which on a CPU corrupts memory if it adds up the losses and a label is ignored."""
    losses = F.nll_loss(input, label, weight, ignore_index, "none", name)
    if reduction != "mean":
        return losses if reduction == "none" else losses.sum()
    total = -F.nll_loss(paddle.ones_like(input), label, weight, ignore_index, "none").sum()
    return losses.sum() / paddle.where(total == 0, paddle.ones_like(total), total)


class SafeNLLLoss(paddle.nn.NLLLoss):
    """Computed by `safe_nll_loss`."""

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        return safe_nll_loss(input, label, self._weight, self._ignore_index, self._reduction, self._name)


def cross_entropy_as_before(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    name: str | None = None,
) -> Tensor:
    """F.cross_entropy. Until 2.4, the labels with a negative `ignore_index` counted in the mean."""
    counts_all = reduction == "mean" and ignore_index < 0 and weight is None
    reduction = "none" if counts_all else reduction
    loss = F.cross_entropy(
        input, label, weight, ignore_index, reduction, soft_label, axis, use_softmax, name=name
    )
    return loss.mean() if counts_all else loss


class CrossEntropyLossAsBefore(paddle.nn.CrossEntropyLoss):
    """Computed by `cross_entropy_as_before`."""

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        options = self.reduction, self.soft_label, self.axis, self.use_softmax, self.name
        return cross_entropy_as_before(input, label, self.weight, self.ignore_index, *options)


def cross_entropy_before_2_3(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    *arguments: Any,
    **options: Any,
) -> Tensor:
    """F.cross_entropy. Until 2.2, the ignored labels counted in the mean only if they were -100."""
    loss = cross_entropy_as_before if ignore_index == -100 else F.cross_entropy
    return loss(input, label, weight, ignore_index, *arguments, **options)


class CrossEntropyLossBefore23(paddle.nn.CrossEntropyLoss):
    """Computed by `cross_entropy_before_2_3`."""

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        options = self.reduction, self.soft_label, self.axis, self.use_softmax
        return cross_entropy_before_2_3(
            input, label, self.weight, self.ignore_index, *options, name=self.name
        )


def safe_bce_with_logits(
    logit: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """F.binary_cross_entropy_with_logits as in 2.4. 2.6.2 gives a wrong gradient with a `pos_weight`."""
    if pos_weight is not None:
        by_label = label * (pos_weight - 1) + 1
        weight = by_label if weight is None else weight * by_label
    return F.binary_cross_entropy_with_logits(logit, label, weight, reduction, name=name)


class SafeBCEWithLogitsLoss(paddle.nn.BCEWithLogitsLoss):
    """Computed by `safe_bce_with_logits`."""

    def forward(self, logit: Tensor, label: Tensor) -> Tensor:
        return safe_bce_with_logits(logit, label, self.weight, self.reduction, self.pos_weight, self.name)
