"""Operations on feature maps that 2.x has no function for."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F

from .basics import Tensor, keep_one_dimension, run_operator, size_along
from .detection import without_gradient
from .images import image_resize
from .shapes import declare_shape


def adaptive_pool3d(
    input: Tensor,
    pool_size: Any,
    pool_type: str = "max",
    require_index: bool = False,
    name: str | None = None,
) -> Tensor:
    if pool_type == "avg":
        return F.adaptive_avg_pool3d(input, pool_size, name=name)
    return F.adaptive_max_pool3d(input, pool_size, return_mask=require_index, name=name)


def image_resize_short(input: Tensor, out_short_len: int, resample: str = "BILINEAR") -> Tensor:
    """Resizes so that the shorter side has this length, keeping the aspect ratio."""
    scale = out_short_len / min(input.shape[2:])
    return image_resize(input, [int(size * scale + 0.5) for size in input.shape[2:]], resample=resample)


def grid_sampler(x: Tensor, grid: Tensor, name: str | None = None) -> Tensor:
    """F.grid_sample, whose result a graph knows to be as large as `x`, as it always was in 1.x."""
    sampled = F.grid_sample(x, grid, name=name)
    return declare_shape(sampled, [size if size >= 0 else x.shape[i] for i, size in enumerate(sampled.shape)])


def space_to_depth(x: Tensor, blocksize: int, name: str | None = None) -> Tensor:
    """The reorg layer of YOLOv2. F.pixel_unshuffle gives the same shape, with another order of elements."""
    channels, height, width = x.shape[1], size_along(x, 2), size_along(x, 3)
    blocks = x.reshape([-1, blocksize, blocksize, channels // blocksize**2, height, width])
    sizes = [channels * blocksize**2, height // blocksize, width // blocksize]
    declared = [x.shape[0], sizes[0], *(size // blocksize for size in x.shape[2:])]
    return declare_shape(blocks.transpose([0, 3, 4, 1, 5, 2]).reshape([-1, *sizes]), declared)


def fsp_matrix(x: Tensor, y: Tensor) -> Tensor:
    """For each pair of channels of `x` and `y`, the mean of their product over all positions."""
    x, y = x.flatten(2), y.flatten(2)
    positions = size_along(x, 2)
    positions = positions if isinstance(positions, int) else positions.astype(x.dtype)
    return paddle.matmul(x, y, transpose_y=True) / positions


def im2sequence(
    input: Tensor,
    filter_size: Any = 1,
    stride: Any = 1,
    padding: Any = 0,
    input_image_size: Tensor = None,
    out_stride: Any = 1,
    name: str | None = None,
) -> Tensor:
    """One sequence for each image, whose steps are its flattened windows."""
    sides = paddle.utils.flatten(padding)
    return run_operator(
        "im2sequence",
        {"X": input, "Y": input_image_size},
        {"Out": input.dtype},
        kernels=paddle.utils.convert_to_list(filter_size, 2, "filter_size"),
        strides=paddle.utils.convert_to_list(stride, 2, "stride"),
        paddings=sides * (4 // len(sides)),
        out_stride=paddle.utils.convert_to_list(out_stride, 2, "out_stride"),
    )


def mean_iou(input: Tensor, label: Tensor, num_classes: int) -> Tensor:
    """The mean IoU of the classes that occur, and each class's numbers of wrong and of right elements."""
    predicted, true = input.reshape([-1]).astype("int64"), label.reshape([-1]).astype("int64")

    def histogram(classes: Tensor) -> Tensor:
        counts = paddle.bincount(classes, minlength=num_classes)[:num_classes]
        return declare_shape(counts.astype("int32"), [num_classes])

    right = histogram(paddle.where(predicted == true, true, paddle.full_like(true, num_classes)))
    wrong = histogram(predicted) + histogram(true) - 2 * right
    union = (right + wrong).astype("float32")
    mean = paddle.sum(right.astype("float32") / union.clip(min=1.0)) / paddle.sum(paddle.sign(union))
    return without_gradient([keep_one_dimension(mean), wrong, right])


def inplace_abn(
    input: Tensor,
    act: str | None = None,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-05,
    param_attr: Any = None,
    bias_attr: Any = None,
    data_layout: str = "NCHW",
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
    act_alpha: float = 1.0,
) -> Tensor:
    """Batch norm and an activation, under their 1.x parameter names. `input` is not overwritten."""
    normed = paddle.static.nn.batch_norm(
        input,
        is_test=is_test,
        momentum=momentum,
        epsilon=epsilon,
        param_attr=param_attr,
        bias_attr=bias_attr,
        data_layout=data_layout,
        name=name or paddle.utils.unique_name.generate("inplace_abn"),
        moving_mean_name=moving_mean_name,
        moving_variance_name=moving_variance_name,
        do_model_average_for_mean_and_var=do_model_average_for_mean_and_var,
        use_global_stats=use_global_stats,
    )
    return normed if act in (None, "identity") else getattr(F, act)(normed, act_alpha)
