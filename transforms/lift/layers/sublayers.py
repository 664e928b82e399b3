"""Each layer function as a `paddle.nn` constructor, for builders whose widths can be worked out."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from ...syntax.binder import literal
from ..operations import HELPER, STATIC
from .shapes import Arguments, Shape, Size, after_window, number, product


class NotDeclarable(Exception):
    """The model's sublayers have to be built on its first call."""


@dataclass
class Sublayer:
    """`stem` is what its attribute is called if the builder gave the result no name of its own."""

    kind: str
    stem: str
    positional: list[ast.expr]
    keywords: dict[str, ast.expr]
    inputs: list[ast.expr]
    result: Shape
    act: ast.expr | None = None
    flatten_from: int | None = None


def known(size: Size) -> ast.expr:
    if size is None:
        raise NotDeclarable
    return size


def _options(given: Arguments, used: str, **names: str) -> dict[str, ast.expr]:
    """The remaining arguments under their new names. Any other one, such as `name`, has no counterpart."""
    if set(given) - {*used.split(), *names}:
        raise NotDeclarable
    return {names[old]: value for old, value in given.items() if old in names}


_ATTRS = {"param_attr": "weight_attr", "weight_attr": "weight_attr", "bias_attr": "bias_attr"}
_WINDOW = {name: name for name in ("stride", "padding", "dilation", "groups")}


def _convolution(kind: str, stem: str, given: Arguments, shape: Shape, result: Shape) -> Sublayer:
    if shape is None or len(shape) != 4 or "filter_size" not in given:
        raise NotDeclarable
    # Without cuDNN, 1.x counted depthwise convolutions under another name.
    used = "input num_filters act" + " use_cudnn" * ("groups" not in given)
    options = _options(given, used, filter_size="kernel_size", **_ATTRS, **_WINDOW)
    widths = [known(shape[1]), given["num_filters"]]
    return Sublayer(kind, stem, widths, options, [given["input"]], result, given.get("act"))


def _conv2d(given: Arguments, shape: Shape) -> Sublayer:
    result = after_window(shape, given["num_filters"], given["filter_size"], given, ast.Constant(1))
    return _convolution("Conv2D", "conv", given, shape, result)


def _conv2d_transpose(given: Arguments, shape: Shape) -> Sublayer:
    return _convolution("Conv2DTranspose", "deconv", given, shape, (None, given["num_filters"], None, None))


def _fc(given: Arguments, shape: Shape) -> Sublayer:
    kept = number(given.get("num_flatten_dims", ast.Constant(1)))
    if shape is None or kept is None or not 0 < kept < len(shape):
        raise NotDeclarable
    options = _options(given, "x size num_flatten_dims activation", **_ATTRS)
    widths, result = [known(product(shape[kept:])), given["size"]], (*shape[:kept], given["size"])
    act, flatten_from = given.get("activation"), kept if len(shape) > kept + 1 else None
    return Sublayer("Linear", "fc", widths, options, [given["x"]], result, act, flatten_from)


def _batch_norm(given: Arguments, shape: Shape) -> Sublayer:
    if shape is None or len(shape) < 2 or ("is_test" in given and literal(given["is_test"]) is not False):
        raise NotDeclarable
    same = {name: name for name in ("momentum", "epsilon", "param_attr", "bias_attr", "use_global_stats")}
    options = _options(given, "input act is_test in_place", **same)
    widths = [known(shape[1])]
    return Sublayer("BatchNorm", "norm", widths, options, [given["input"]], shape, given.get("act"))


def _layer_norm(given: Arguments, shape: Shape) -> Sublayer:
    if shape is None or number(given.get("begin_norm_axis", ast.Constant(1))) != len(shape) - 1:
        raise NotDeclarable
    options = _options(given, "input act begin_norm_axis", epsilon="epsilon", **_ATTRS)
    widths = [known(shape[-1])]
    return Sublayer("LayerNorm", "norm", widths, options, [given["input"]], shape, given.get("act"))


def _embedding(given: Arguments, shape: Shape) -> Sublayer:
    size = given["size"]
    if not isinstance(size, ast.List | ast.Tuple) or len(size.elts) != 2:
        raise NotDeclarable
    options = _options(given, "input size", is_sparse="sparse", param_attr="weight_attr")
    result = shape and (*shape, size.elts[1])
    return Sublayer("Embedding", "embedding", size.elts, options, [given["input"]], result)


SUBLAYERS: dict[str, Callable[[Arguments, Shape], Sublayer]] = {
    f"{STATIC}.nn.conv2d": _conv2d,
    f"{HELPER}.conv2d_transpose": _conv2d_transpose,
    f"{STATIC}.nn.fc": _fc,
    f"{STATIC}.nn.batch_norm": _batch_norm,
    f"{STATIC}.nn.layer_norm": _layer_norm,
    f"{STATIC}.nn.embedding": _embedding,
}
