"""On a CPU, the nll_loss of 2.6 writes outside its result when it adds up and a label is ignored."""

from __future__ import annotations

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
