"""Layers whose parameters keep their 1.x names."""

from __future__ import annotations

import copy
from typing import Any

import paddle
import paddle.nn.functional as F

from .activations import activate
from .basics import Tensor, in_old_graph, parameters_of_type, run_operator
from .dygraph import in_training_mode


def named_attr(attr: Any, stem: str) -> Any:
    """A ParamAttr that has the name which 1.x would have given its parameter."""
    attr = copy.deepcopy(paddle.ParamAttr._to_attr(attr))
    if attr and attr.name is None:
        attr.name = paddle.utils.unique_name.generate(stem)
    return attr


def conv2d_transpose(
    input: Tensor,
    num_filters: int,
    output_size: Any = None,
    filter_size: Any = None,
    padding: Any = 0,
    stride: Any = 1,
    dilation: Any = 1,
    groups: int | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_cudnn: bool = True,
    act: str | None = None,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Tensor:
    """Applies a new paddle.nn.Conv2DTranspose.

    On its own that layer would number its weights 0, 2, 4, and 1.x checkpoints would not load.
    """
    channels, *sizes = input.shape[1:] if data_format == "NCHW" else (input.shape[3], *input.shape[1:3])
    if filter_size is None:
        pads = [0, 0] if isinstance(padding, str) else paddle.utils.flatten(padding)
        pads = [pads[0] + pads[1], pads[2] + pads[3]] if len(pads) == 4 else [2 * pads[0], 2 * pads[-1]]
        wanted, steps, gaps = (
            paddle.utils.convert_to_list(v, 2, "size") for v in (output_size, stride, dilation)
        )
        filter_size = [(wanted[i] - (sizes[i] - 1) * steps[i] + pads[i] - 1) // gaps[i] + 1 for i in (0, 1)]
    is_depthwise = channels == groups == num_filters and not use_cudnn
    name = name or paddle.utils.unique_name.generate("depthwise_" * is_depthwise + "conv2d_transpose")
    weight, bias = named_attr(param_attr, f"{name}.w"), named_attr(bias_attr, f"{name}.b")
    prefix = paddle.utils.unique_name.generate(f"{name}.call") + "."
    with paddle.utils.unique_name.guard(prefix), parameters_of_type(input.dtype):
        layer = paddle.nn.Conv2DTranspose(
            channels,
            num_filters,
            filter_size,
            stride,
            padding,
            0,
            dilation,
            groups or 1,
            weight,
            bias,
            data_format,
        )
        used = channels - channels % (groups or 1)
        if 0 < used < channels:
            # 1.x passed over the channels that fill no group, and 2.x refuses them.
            input = paddle.slice(input, [1 if data_format == "NCHW" else 3], [0], [used])
            window = stride, padding, 0, dilation, groups, output_size, data_format
            return activate(F.conv2d_transpose(input, layer.weight[:used], layer.bias, *window), act)
        return activate(layer(input, output_size), act)


def instance_norm(
    input: Tensor,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    name: str | None = None,
) -> Tensor:
    """It has a scale and a bias by default, which paddle.static.nn.instance_norm does not."""
    scale, bias = (paddle.ParamAttr() if attr is None else attr for attr in (param_attr, bias_attr))
    return paddle.static.nn.instance_norm(input, epsilon, scale, bias, name)


def embedding(
    input: Tensor,
    size: Any,
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: Any = None,
    dtype: Any = "float32",
) -> Tensor:
    """Looks up ids of shape [..., 1], drops that last dimension, and keeps sequence lengths."""
    ids = paddle.reshape(input, [-1]) if len(input.shape) <= 2 else paddle.squeeze(input, -1)
    return paddle.static.nn.embedding(ids, size, is_sparse, is_distributed, padding_idx, param_attr, dtype)


def dropout(
    x: Tensor,
    dropout_prob: float,
    is_test: bool = False,
    seed: int | None = None,
    name: str | None = None,
    dropout_implementation: str = "downgrade_in_infer",
) -> Tensor:
    """In dygraph it ignores `is_test`, as 1.8.5 did."""
    mode = dropout_implementation.replace("downgrade", "downscale")
    training = in_training_mode() if paddle.in_dynamic_mode() else not is_test
    return F.dropout(x, dropout_prob, training=training, mode=mode, name=name)


def affine_channel(
    x: Tensor,
    scale: Tensor = None,
    bias: Tensor = None,
    data_layout: str = "NCHW",
    name: str | None = None,
    act: str | None = None,
) -> Tensor:
    """`x * scale + bias`, with one scale and one bias for each channel."""
    if in_old_graph():  # Code that loads batch norm's statistics into it looks for this operator.
        inputs = {"X": x, "Scale": scale, "Bias": bias}
        return activate(
            run_operator("affine_channel", inputs, {"Out": x.dtype}, name, data_layout=data_layout), act
        )
    shape = [-1] + [1] * (len(x.shape) - 2 if data_layout == "NCHW" else 0)
    return activate(paddle.add(x * scale.reshape(shape), bias.reshape(shape)), act)


def lrn(
    input: Tensor,
    n: int = 5,
    k: float = 1.0,
    alpha: float = 0.0001,
    beta: float = 0.75,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Tensor:
    """F.local_response_norm would divide `alpha` by `n`, and takes images of the declared size only."""
    window = [n, 1, 1] if data_format == "NCHW" else [1, 1, n]
    squares = paddle.square(input).unsqueeze(1)
    means = F.avg_pool3d(squares, window, 1, [size // 2 for size in window], exclusive=False).squeeze(1)
    return paddle.divide(input, paddle.pow(paddle.scale(means, alpha * n, k), beta))
