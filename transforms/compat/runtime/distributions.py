"""The distributions of 1.x. Those in paddle.distribution give other shapes, and Categorical other values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F

from .basics import Tensor, is_tensor, keep_one_dimension, size_along
from .shapes import declare_shape


def as_parameters(*values: Any) -> list[Tensor]:
    """Tensors stay as they are. Numbers, lists and arrays become float32 tensors of one shape."""
    if is_tensor(values[0]):
        return list(values)
    arrays = np.broadcast_arrays(*(np.atleast_1d(np.asarray(value, "float32")) for value in values))
    return [paddle.assign(np.array(array)) for array in arrays]


def draw(noise: Any, shape: Any, shift: Tensor, spread: Tensor, is_single: bool) -> Tensor:
    """`shift + spread * noise`, with `shape` before the shape of the parameters."""
    both = shift + spread
    sizes = [*shape, *(size_along(both, axis) for axis in range(len(both.shape)))]
    values = declare_shape(noise(sizes, shift.dtype), sizes) * spread + shift
    return values.reshape(shape) if is_single else values


class NormalDistribution:
    def __init__(self, loc: Any, scale: Any) -> None:
        self._is_single = isinstance(loc, float) and isinstance(scale, float)
        self.loc, self.scale = as_parameters(loc, scale)

    def sample(self, shape: Any, seed: int = 0) -> Tensor:
        return draw(paddle.randn, shape, self.loc, self.scale, self._is_single)

    def entropy(self) -> Tensor:
        return paddle.log(self.scale + paddle.zeros_like(self.loc)) + math.log(2 * math.pi * math.e) / 2

    def log_prob(self, value: Tensor) -> Tensor:
        standard = (value - self.loc) / self.scale
        return -(standard * standard + math.log(2 * math.pi)) / 2 - paddle.log(self.scale)

    def kl_divergence(self, other: Any) -> Tensor:
        ratio, distance = paddle.square(self.scale / other.scale), (self.loc - other.loc) / other.scale
        return (ratio - paddle.log(ratio) + distance * distance - 1) / 2


class UniformDistribution:
    """As in 1.x, samples for bounds that are no tensors lie in [2 * low - high, high]. That was a fault."""

    def __init__(self, low: Any, high: Any) -> None:
        self._is_single = isinstance(low, float) and isinstance(high, float)
        self._noise = paddle.rand if is_tensor(low) else paddle.uniform
        self.low, self.high = as_parameters(low, high)

    def sample(self, shape: Any, seed: int = 0) -> Tensor:
        return draw(self._noise, shape, self.low, self.high - self.low, self._is_single)

    def entropy(self) -> Tensor:
        return paddle.log(self.high - self.low)

    def log_prob(self, value: Tensor) -> Tensor:
        is_inside = paddle.logical_and(self.low < value, value < self.high).astype(value.dtype)
        return paddle.log(is_inside.detach()) - self.entropy()


class CategoricalDistribution:
    def __init__(self, logits: Any) -> None:
        (self.logits,) = as_parameters(logits)

    def entropy(self) -> Tensor:
        return -paddle.sum(F.softmax(self.logits) * F.log_softmax(self.logits), -1, keepdim=True)

    def kl_divergence(self, other: Any) -> Tensor:
        gaps = F.log_softmax(self.logits) - F.log_softmax(other.logits)
        return paddle.sum(F.softmax(self.logits) * gaps, -1, keepdim=True)


class MultivariateNormalDiagDistribution:
    """`scale` is the covariance matrix, which must be diagonal."""

    def __init__(self, loc: Any, scale: Any) -> None:
        self.loc, self.scale = as_parameters(loc, scale)

    def entropy(self) -> Tensor:
        return paddle.log(paddle.diagonal(self.scale) * (2 * math.pi * math.e)).sum(keepdim=True) / 2

    def kl_divergence(self, other: Any) -> Tensor:
        ours, theirs = paddle.diagonal(self.scale), paddle.diagonal(other.scale)
        gap = other.loc - self.loc
        distance = keep_one_dimension(paddle.matmul(gap / theirs, gap))
        return (distance + paddle.sum(ours / theirs - paddle.log(ours / theirs) - 1)) / 2
