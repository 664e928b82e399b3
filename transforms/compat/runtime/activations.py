"""Activations with the constants of 1.x."""

from __future__ import annotations

import paddle
import paddle.nn.functional as F

from .basics import Tensor, is_tensor


def power(x: Tensor, factor: Tensor) -> Tensor:
    """Unlike `x ** factor`, fluid's `pow` froze an exponent that is a tensor, so that it never learned."""
    if is_tensor(factor):
        factor.stop_gradient = True
        factor = factor.astype(x.dtype)
    return paddle.pow(x, factor)


def soft_relu(x: Tensor, threshold: float = 40.0, name: str | None = None) -> Tensor:
    return paddle.log1p(paddle.exp(paddle.clip(x, -threshold, threshold)), name=name)


def hard_swish(
    x: Tensor, threshold: float = 6.0, scale: float = 6.0, offset: float = 3.0, name: str | None = None
) -> Tensor:
    return paddle.multiply(x, paddle.clip(x + offset, 0.0, threshold) / scale)


def selu(
    x: Tensor, scale: float | None = None, alpha: float | None = None, name: str | None = None
) -> Tensor:
    scale = 1.0507009873554805 if scale is None else scale
    return paddle.scale(F.elu(x, 1.6732632423543772 if alpha is None else alpha), scale, name=name)


def leaky_relu_of(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """At exactly 0, as in padding, the slope is `negative_slope`, as in 1.x. Later Paddles take 1."""
    if not paddle.in_dynamic_mode() or x.stop_gradient:
        return F.leaky_relu(x, negative_slope, name)
    return x * paddle.where(x > 0, paddle.ones_like(x), paddle.full_like(x, negative_slope))


def hardshrink_of(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """An entry at the threshold becomes 0, as in 1.x. Paddle 3 keeps it."""
    return F.hardshrink(x, threshold, name) * (paddle.abs(x) != threshold).astype(x.dtype)


def activate(x: Tensor, act: str | None) -> Tensor:
    """Applies the activation that a 1.x `act=` argument names, with its 1.x constants."""
    if act is None:
        return x
    special = {
        "brelu": lambda x: F.hardtanh(x, 0.0, 24.0),
        "hard_shrink": hardshrink_of,
        "hard_sigmoid": lambda x: F.hardsigmoid(x, slope=0.2),
        "hard_swish": F.hardswish,
        "leaky_relu": lambda x: leaky_relu_of(x, 0.02),
        "logsigmoid": F.log_sigmoid,
        "soft_relu": soft_relu,
        "tanh_shrink": F.tanhshrink,
    }
    function = special.get(act) or getattr(F, act, None) or getattr(paddle, act)
    return function(x)
