"""Layers with parameters. Those in `paddle.static.nn` name them as 1.x did, so its checkpoints load."""

from ..analysis.arithmetic import dtypes
from ..analysis.modes import Mode
from ..analysis.project import Call
from ..analysis.values import Tensor, Value
from ..engine.rule import Removed, Rule, call, form, moved
from .results import Gives, as_tensors, floating, is_dense, like, tensor


def _static(name: str, gives: Gives, **details: object) -> Rule:
    return moved(f"layers.{name}", f"paddle.static.nn.{name}", mode=Mode.LAYER, gives=gives, **details)


def _fully_connected(call: Call) -> Value:
    kept = call.literal("num_flatten_dims")
    rank = kept + 1 if isinstance(kept, int) and kept > 0 else None
    return frozenset(
        Tensor(t.dtype if t.is_float else "float", rank, t.batched) for t in as_tensors(call.value("input"))
    )


def _embedded(added_rank: int) -> Gives:
    def gives(call: Call) -> Value:
        return frozenset(
            Tensor(dtype or "float", t.rank and t.rank + added_rank, t.batched, via_caller=t.via_caller)
            for t in as_tensors(call.value("input"))
            for dtype in dtypes(call.value("dtype"))
        )

    return gives


_FC = (
    "paddle.static.nn.fc(input, size, num_flatten_dims=num_flatten_dims, weight_attr=param_attr, "
    "bias_attr=bias_attr, {}name=name)"
)
_EMBEDDING = (
    "paddle.static.nn.embedding({}, size, is_sparse=is_sparse, is_distributed=is_distributed, "
    "padding_idx=padding_idx, param_attr=param_attr, dtype=dtype)"
)

RULES = [
    call(
        "layers.fc",
        # As a call of its own, it can be lifted.
        form(f"paddle.static.nn.sequence_softmax({_FC.format('')})", act="sequence_softmax"),
        _FC.format("activation=act, "),
        former_keywords={"is_test": None, "use_cudnn": None},
        mode=Mode.LAYER,
        gives=_fully_connected,
    ),
    _static("conv2d", floating("input", rank=4, via_caller=False)),
    _static("conv3d", floating("input", rank=5, via_caller=False)),
    _static("conv3d_transpose", floating("input", rank=5, via_caller=False)),
    call(
        "layers.conv2d_transpose",
        "fluid_compat.conv2d_transpose",
        mode=Mode.LAYER,
        gives=floating("input", rank=4, via_caller=False),
    ),
    _static(
        "batch_norm",
        floating("input"),
        former_keywords={"fuse_with_relu": Removed(False, "Pass `act='relu'` if you want the activation")},
    ),
    _static("layer_norm", floating("input")),
    _static("group_norm", floating("input")),
    _static("bilinear_tensor_product", tensor("float", 2)),
    call("layers.instance_norm", "fluid_compat.instance_norm", mode=Mode.LAYER, gives=floating("input")),
    call(
        "layers.prelu",
        "paddle.static.nn.prelu(x, mode, param_attr=param_attr, name=name)",
        mode=Mode.LAYER,
        gives=floating("x"),
    ),
    moved("embedding", "paddle.static.nn.embedding", mode=Mode.LAYER, gives=_embedded(1)),
    call(
        "layers.embedding",
        form(_EMBEDDING.format("paddle.squeeze(input, -1)"), is_dense),
        "fluid_compat.embedding",
        mode=Mode.LAYER,
        gives=_embedded(0),
    ),
    call("layers.affine_channel", "fluid_compat.affine_channel", gives=floating("x")),
    call(
        "layers.lrn",
        "fluid_compat.lrn",
        gives=like("input"),
    ),
    call("nets.glu", "F.glu(input, axis=dim)", mode=Mode.EITHER, gives=floating("input")),
    call(
        "nets.simple_img_conv_pool",
        "fluid_compat.simple_img_conv_pool",
        mode=Mode.LAYER,
        gives=tensor("float", 4),
    ),
    call("nets.img_conv_group", "fluid_compat.img_conv_group", mode=Mode.LAYER, gives=tensor("float", 4)),
    call(
        "nets.scaled_dot_product_attention",
        "fluid_compat.scaled_dot_product_attention",
        mode=Mode.LAYER,
        gives=tensor("float", 3),
    ),
]
