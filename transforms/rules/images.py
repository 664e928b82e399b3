"""Pooling and resizing."""

from typing import Any

from ..analysis.project import Call
from ..analysis.values import UNKNOWN
from ..engine.rule import Form, Rule, call, form
from .results import floating, known

_IMAGE = floating("input", rank=4, via_caller=False)
_WINDOW = "pool_size, stride=pool_stride, padding=pool_padding, ceil_mode=ceil_mode"
_UNUSED_BY_GLOBAL = "pool_size pool_stride pool_padding ceil_mode exclusive"


def _divides_as_2x(call: Call) -> bool:
    """Without exclusive, 1.x divided by the full window, even past the padding or where that is uneven."""
    padding = known(call, "pool_padding")
    is_even = (
        isinstance(padding, int)
        or (isinstance(padding, list | tuple) and len(padding) < 4)
        or padding == "VALID"
    )
    return (is_even and known(call, "ceil_mode") is False) or known(call, "exclusive") is True


def _pool(size: int) -> Rule:
    always = [
        form(
            f"F.adaptive_avg_pool{size}d(input, 1, data_format=data_format, name=name)",
            drop=_UNUSED_BY_GLOBAL,
            global_pooling=True,
            pool_type="avg",
        ),
        form(
            f"F.adaptive_max_pool{size}d(input, 1, name=name)",
            drop=_UNUSED_BY_GLOBAL,
            global_pooling=True,
            pool_type="max",
        ),
        form(
            f"F.max_pool{size}d(input, {_WINDOW}, data_format=data_format, name=name)",
            drop="exclusive",
            pool_type="max",
        ),
    ]
    average = f"F.avg_pool{size}d(input, {_WINDOW}, exclusive=exclusive, data_format=data_format, name=name)"
    helper = (
        "fluid_compat.pool(input, pool_size=pool_size, pool_type=pool_type, pool_stride=pool_stride, "
        "pool_padding=pool_padding, global_pooling=global_pooling, ceil_mode=ceil_mode, {}"
        "data_format=data_format, name=name{})"
    ).format
    return call(
        f"layers.pool{size}d",
        *always,
        form(average, _divides_as_2x, pool_type="avg"),
        helper("exclusive=exclusive, ", ""),
        drop="use_cudnn",
        gives=floating("input", rank=size + 2, via_caller=False),
    ).on_2_4(
        *always,
        form(average, pool_type="avg"),
        helper("", ""),
        helper("exclusive=exclusive, ", ", counts_overhang=False"),
    )


def _has_size(call: Call) -> bool:
    return call.literal("out_shape") is not None


def _scale_is_exact(call: Call) -> bool:
    """Without aligned corners, 2.x samples by the scale and 1.x by the rounded size."""
    scale = known(call, "scale")
    is_whole = isinstance(scale, int | float) and scale == int(scale)
    return is_whole or known(call, "align_corners") is True


def _bilinear(**given: Any) -> list[Form]:
    rest = "mode='bilinear', align_corners=align_corners, align_mode=align_mode, "
    rest += "data_format=data_format, name=name"
    return [
        form(f"F.interpolate(input, size=out_shape, {rest})", _has_size, **given),
        form(f"F.interpolate(input, scale_factor=scale, {rest})", _scale_is_exact, **given),
    ]


def _nearest_is_exact(call: Call) -> bool:
    """Doubling picks the same pixels with aligned corners as without."""
    return _scale_is_exact(call) if known(call, "align_corners") is False else known(call, "scale") == 2


def _nearest(drop: str = "", **given: Any) -> list[Form]:
    rest = "mode='nearest', data_format=data_format, name=name"
    return [
        form(
            f"F.interpolate(input, size=out_shape, {rest})",
            _has_size,
            drop=drop,
            align_corners=False,
            **given,
        ),
        form(
            f"F.interpolate(input, scale_factor=scale, {rest})",
            _nearest_is_exact,
            drop=f"align_corners {drop}",
            **given,
        ),
    ]


def _resize(resample: str, align_mode: str = "align_mode=align_mode, ") -> str:
    return (
        f"fluid_compat.image_resize(input, out_shape, scale=scale, name=name, {resample}"
        f"actual_shape=actual_shape, align_corners=align_corners, {align_mode}data_format=data_format)"
    )


RULES = [
    _pool(2),
    _pool(3),
    call("layers.resize_bilinear", *_bilinear(), _resize(""), gives=_IMAGE),
    call("layers.resize_nearest", *_nearest(), _resize("resample='NEAREST', ", ""), gives=_IMAGE),
    call(
        "layers.resize_trilinear",
        _resize("resample='TRILINEAR', "),
        gives=floating("input", rank=5, via_caller=False),
    ),
    call(
        "layers.image_resize",
        *_bilinear(resample="BILINEAR"),
        *_nearest("align_mode", resample="NEAREST"),
        "fluid_compat.image_resize",
        gives=floating("input"),
    ),
    call(
        "layers.adaptive_pool2d",
        form("F.adaptive_avg_pool2d(input, pool_size, name=name)", pool_type="avg"),
        "F.adaptive_max_pool2d(input, pool_size, name=name)",
        "fluid_compat.adaptive_pool2d",
        gives=lambda call: _IMAGE(call) if call.is_default("require_index") else UNKNOWN,
    ),
]
