"""Functions of each element alone."""

from ..analysis.dygraph.objects import is_only_eager
from ..analysis.project import Call
from ..analysis.taint import is_tainted
from ..analysis.values import ARRAY, is_number, tensors
from ..engine.rule import Rule, call, form, moved
from .results import floating, like

_FLOAT, _SAME = floating("x"), like("x")
_SCALE = "paddle.scale(x, scale=scale, bias=bias, bias_after_scale=bias_after_scale, name=name)"
_IN_PADDLE = "acos asin atan ceil cos erf exp floor log reciprocal round rsqrt sin sqrt stanh tanh"
_IN_FUNCTIONAL = "elu gelu relu sigmoid softsign"


def _thresholded(name: str, new: str, parameter: str, default: float) -> Rule:
    """1.x spelled the default threshold as None."""
    return call(
        f"layers.{name}",
        f"{new}(x)",
        form(f"{new}(x, threshold={parameter})", lambda call: is_number(call.value(parameter))),
        f"{new}(x, threshold={default} if {parameter} is None else {parameter})",
        gives=_FLOAT,
    )


def _may_be_tensor(call: Call, parameter: str) -> bool:
    node, value = call.written(parameter), call.value(parameter)
    if node is None or is_number(value):
        return False
    return bool(tensors(value)) or is_tainted(call.project, call.module, node)


def _steep_leak(call: Call) -> str | None:
    alpha = call.literal("alpha")
    if isinstance(alpha, int | float) and alpha > 1 and not call.project.modes.is_written_for_2(call.module):
        return (
            "with an `alpha` above 1, 1.8.5 scaled the positive entries, though its gradient was that of "
            "scaling the negative ones. 2.6 scales the negative ones."
        )
    return None


RULES = [
    *(moved(f"layers.{name}", f"paddle.{name}", gives=_FLOAT) for name in _IN_PADDLE.split()),
    *(moved(f"layers.{name}", f"F.{name}", gives=_FLOAT) for name in _IN_FUNCTIONAL.split()),
    *(moved(f"layers.{name}", f"paddle.{name}", gives=_SAME) for name in ("abs", "square")),
    call(
        "layers.sign",
        form("paddle.sign(paddle.assign(x))", lambda call: call.value("x") == ARRAY),
        "paddle.sign",
        gives=_SAME,
    ),
    moved("layers.logsigmoid", "F.log_sigmoid", gives=_FLOAT),
    moved("layers.tanh_shrink", "F.tanhshrink", gives=_FLOAT),
    call("layers.softplus", "F.softplus(x, name=name)", gives=_FLOAT),
    call(
        "layers.leaky_relu",
        "F.leaky_relu(x, negative_slope=alpha, name=name)",
        gives=_FLOAT,
        note=_steep_leak,
    ),
    call("layers.brelu", "F.hardtanh(x, min=t_min, max=t_max, name=name)", gives=_FLOAT),
    call("layers.hard_sigmoid", "F.hardsigmoid(x, slope=slope, offset=offset, name=name)", gives=_FLOAT),
    call("layers.relu6", "F.relu6(x, name=name)", "paddle.clip(x, 0.0, threshold, name=name)", gives=_FLOAT),
    call("layers.soft_relu", "fluid_compat.soft_relu(x, threshold, name=name)", gives=_FLOAT),
    # 1.8.5 ignores beta.
    call("layers.swish", "F.swish(x, name=name)", drop="beta", gives=_FLOAT),
    call("layers.mish", "F.mish(x, name=name)", drop="threshold", gives=_FLOAT),
    call(
        "layers.hard_swish",
        "F.hardswish(x, name=name)",
        "fluid_compat.hard_swish(x, threshold, scale, offset, name=name)",
        gives=_FLOAT,
    ),
    call(
        "layers.selu", "F.selu(x, name=name)", "fluid_compat.selu(x, scale, alpha, name=name)", gives=_FLOAT
    ),
    _thresholded("softshrink", "F.softshrink", "alpha", 0.5),
    _thresholded("hard_shrink", "F.hardshrink", "threshold", 0.5),
    _thresholded("thresholded_relu", "F.thresholded_relu", "threshold", 1.0),
    call(
        "layers.softmax",
        "F.softmax(input, axis=axis, name=name)",
        drop="use_cudnn",
        gives=floating("input"),
        former_keywords={"param_attr": None, "bias_attr": None},
    ),
    call(
        "layers.pow",
        form("paddle.pow(x, factor)", lambda call: not _may_be_tensor(call, "factor")),
        "fluid_compat.power(x, factor)",
        drop="name",
        gives=_SAME,
    ),
    call("layers.clip", "paddle.clip(x, min, max, name=name)", gives=_FLOAT),
    call(
        "layers.scale",
        form(_SCALE, is_only_eager, drop="act"),  # There, 1.8.5 ignores it.
        _SCALE,
        then_act=True,
        gives=_SAME,
    ),
]
