"""Features pooled from regions of interest."""

from __future__ import annotations

from typing import Any

import paddle

from .basics import Tensor, run_operator, size_along
from .shapes import declare_shape


def counts_between(offsets: Tensor) -> Tensor:
    """How many regions each image has, from the offsets at which they start. None stays None."""
    return None if offsets is None else (offsets[1:] - offsets[:-1]).astype("int32")


def prroi_pool(
    input: Tensor,
    rois: Tensor,
    spatial_scale: float = 1.0,
    pooled_height: int = 1,
    pooled_width: int = 1,
    batch_roi_nums: Tensor = None,
    name: str | None = None,
) -> Tensor:
    """Precise RoI pooling: the exact mean of the bilinearly interpolated features over each bin."""
    counts = batch_roi_nums
    if counts is None:
        _, counts = paddle.static.nn.sequence_pad(rois, paddle.zeros([1], rois.dtype))
    rows = paddle.arange(size_along(rois, 0), dtype="int64").unsqueeze(1)
    images = (rows >= paddle.cumsum(counts.astype("int64"))).astype("int64").sum(1)
    images.stop_gradient = True

    def weights(side: int, bins: int, pixels: Any) -> Tensor:
        """[regions, bins, pixels]: the mean over each bin of each pixel's triangular kernel."""
        start, end = (rois[:, i : i + 1] * spatial_scale for i in (side, side + 2))
        step = paddle.clip(end - start, min=0.0) / bins
        edges = start + step * paddle.arange(bins + 1).astype(rois.dtype)
        reach = paddle.clip(edges.unsqueeze(2) - paddle.arange(pixels).astype(rois.dtype), -1.0, 1.0)
        integral = reach - reach * reach.abs() / 2
        return (integral[:, 1:] - integral[:, :-1]) / paddle.clip(step, min=1e-12).unsqueeze(2)

    down = weights(1, pooled_height, size_along(input, 2)).unsqueeze(1)
    across = weights(0, pooled_width, size_along(input, 3)).unsqueeze(1)
    pooled = paddle.matmul(paddle.matmul(down, paddle.gather(input, images)), across, transpose_y=True)
    return declare_shape(pooled, [rois.shape[0], input.shape[1], pooled_height, pooled_width])


def deformable_roi_pooling(
    input: Tensor,
    rois: Tensor,
    trans: Tensor,
    no_trans: bool = False,
    spatial_scale: float = 1.0,
    group_size: Any = [1, 1],  # noqa: B006
    pooled_height: int = 1,
    pooled_width: int = 1,
    part_size: Any = None,
    sample_per_part: int = 1,
    trans_std: float = 0.1,
    position_sensitive: bool = False,
    name: str | None = None,
) -> Tensor:
    """RoI pooling in which `trans` shifts each bin."""
    bins = [pooled_height, pooled_width]
    pooled, _ = run_operator(
        "deformable_psroi_pooling",
        {"Input": input, "ROIs": rois, "Trans": trans},
        {"Output": input.dtype, "TopCount": "int32"},
        no_trans=no_trans,
        spatial_scale=float(spatial_scale),
        output_dim=input.shape[1] // (pooled_height * pooled_width if position_sensitive else 1),
        group_size=paddle.utils.convert_to_list(group_size, 2, "group_size"),
        pooled_height=pooled_height,
        pooled_width=pooled_width,
        part_size=paddle.utils.convert_to_list(bins if part_size is None else part_size, 2, "part_size"),
        sample_per_part=sample_per_part,
        trans_std=float(trans_std),
    )
    return pooled
