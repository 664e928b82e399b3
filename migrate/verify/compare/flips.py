"""Detects flips: rounding moved a value across a kink, such as zero for a ReLU.

A flip changes that step's gradients by far more than the rounding itself.
"""

import re
from collections import defaultdict
from typing import Literal

from ..probe.record import Tensor
from .matching import Matching

Flip = Literal["no", "maybe", "yes"]

# By their names in the old side's versions. Any other operator may have a kink.
_SMOOTH = re.compile(
    r"(elementwise_)?(add|sub|subtract|mul|multiply|div|truediv|divide|pow)|r(add|sub|mul|truediv)|neg|scale|sum"
    r"|matmul|bmm|linear|(reduce_)?(sum|mean)|(depthwise_)?conv\dd|(batch|layer|group|instance)_norm"
    r"|tanh|sigmoid|gelu|swish|exp|log|sqrt|square|sin|cos|(log_)?softmax|dropout|lookup_table|embedding"
    r"|(softmax_with_)?cross_entropy|(sigmoid_)?cross_entropy_with_(logits|softmax)|accuracy"
    r"|reshape|(conv\dd_)?transpose|(un)?squeeze|flatten|concat|split|(un)?stack|slice|getitem|gather|expand"
    r"|assign|cast|shape|fill_constant_batch_size_like|pad|pad2d|(bilinear|nearest)_interp"
)
_VERSION = re.compile(r"(_v)?2$")


def may_have_kink(tensor: Tensor) -> bool:
    return tensor.role == "value" and not _SMOOTH.fullmatch(_VERSION.sub("", tensor.op))


def _flip(matching: Matching, number: int) -> Flip:
    old, new, tensor = matching.old, matching.new, matching.old[number]
    if not may_have_kink(tensor):
        return "no"
    if signs := {new[other].signs for other in old.partners.get(number, ())} - {None}:
        if tensor.signs is not None:
            return "no" if tensor.signs in signs else "yes"
    is_exact = all(
        any(new[other].values.data == old[source].values.data for other in old.partners.get(source, ()))
        for source in tensor.inputs
    )
    return "no" if is_exact else "maybe"


class Flips(dict[int, Flip]):
    """By step, worked out when first asked for."""

    def __init__(self, matching: Matching) -> None:
        self._matching = matching
        self._steps: dict[int, list[int]] = defaultdict(list)
        for number in matching.old.computed:
            self._steps[matching.old[number].step].append(number)

    def __missing__(self, step: int) -> Flip:
        found = {_flip(self._matching, number) for number in self._steps[step]}
        self[step] = "yes" if "yes" in found else "maybe" if "maybe" in found else "no"
        return self[step]
