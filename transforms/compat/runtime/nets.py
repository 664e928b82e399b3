"""The small networks of `fluid.nets`."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F

from .basics import Tensor
from .images import pool


def simple_img_conv_pool(
    input: Tensor,
    num_filters: int,
    filter_size: Any,
    pool_size: Any,
    pool_stride: Any,
    pool_padding: Any = 0,
    pool_type: str = "max",
    global_pooling: bool = False,
    conv_stride: Any = 1,
    conv_padding: Any = 0,
    conv_dilation: Any = 1,
    conv_groups: int = 1,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    use_cudnn: bool = True,
) -> Tensor:
    """A convolution, then pooling."""
    window = filter_size, conv_stride, conv_padding, conv_dilation
    x = paddle.static.nn.conv2d(
        input, num_filters, *window, conv_groups, param_attr, bias_attr, use_cudnn, act
    )
    return pool(x, pool_size, pool_type, pool_stride, pool_padding, global_pooling)


def img_conv_group(
    input: Tensor,
    conv_num_filter: Any,
    pool_size: Any,
    conv_padding: Any = 1,
    conv_filter_size: Any = 3,
    conv_act: str | None = None,
    param_attr: Any = None,
    conv_with_batchnorm: Any = False,
    conv_batchnorm_drop_rate: Any = 0.0,
    pool_stride: Any = 1,
    pool_type: str = "max",
    use_cudnn: bool = True,
) -> Tensor:
    """Convolutions, each perhaps with batch norm and dropout, then pooling. An option can be a list."""
    options = conv_filter_size, conv_padding, param_attr, conv_with_batchnorm, conv_batchnorm_drop_rate
    x = input
    for index, filters in enumerate(conv_num_filter):
        size, padding, attr, normalizes, rate = (o[index] if hasattr(o, "__len__") else o for o in options)
        act = None if normalizes else conv_act
        x = paddle.static.nn.conv2d(
            x, filters, size, padding=padding, param_attr=attr, use_cudnn=use_cudnn, act=act
        )
        if normalizes:
            x = paddle.static.nn.batch_norm(x, act=conv_act)
            x = F.dropout(x, rate, mode="downscale_in_infer") if abs(rate) > 1e-5 else x
    return pool(x, pool_size, pool_type, pool_stride)


def scaled_dot_product_attention(
    queries: Tensor, keys: Tensor, values: Tensor, num_heads: int = 1, dropout_rate: float = 0.0
) -> Tensor:
    """Attention over [batch, length, width]. With several heads, each input is projected first."""

    def heads(x: Tensor) -> Tensor:
        if num_heads > 1:
            x = paddle.static.nn.fc(x, x.shape[-1], num_flatten_dims=2)
        return x.reshape([0, 0, num_heads, x.shape[-1] // num_heads]).transpose([0, 2, 1, 3])

    q, k, v = heads(queries), heads(keys), heads(values)
    weights = F.softmax(paddle.matmul(q * k.shape[-1] ** -0.5, k, transpose_y=True))
    weights = F.dropout(weights, dropout_rate, mode="downscale_in_infer")
    return paddle.matmul(weights, v).transpose([0, 2, 1, 3]).flatten(2)
