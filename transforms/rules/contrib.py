"""`fluid.contrib`: what has a home in 2.x."""

from ..analysis.modes import Mode
from ..engine.rule import Rule, call, moved, of_other_release
from ..signatures import FLUID
from .results import floating, like, several, tensor

_SLIM, _QUANTIZATION = "contrib.slim.quantization", "paddle.static.quantization"
_ROWS = tensor("float", 2)


def _incubated(name: str, **details: object) -> Rule:
    return moved(f"contrib.{name}", f"paddle.incubate.layers.{name}", mode=Mode.LAYER, **details)


_LAYERS = [
    _incubated("fused_embedding_seq_pool", gives=_ROWS),
    _incubated("partial_concat", gives=tensor(None, 2)),
    _incubated("partial_sum", gives=tensor(None, 2)),
    _incubated("shuffle_batch", gives=like("x")),
    _incubated("tdm_child", gives=several(tensor("int"), tensor("int"))),
    _incubated("tdm_sampler"),
    moved(
        "contrib.fused_elemwise_activation",
        "fluid_compat.fused_elemwise_activation",
        mode=Mode.EITHER,
        gives=floating("x"),
    ),
    moved(
        "contrib.ctr_metric_bundle",
        "fluid_compat.ctr_metric_bundle",
        mode=Mode.LAYER,
        gives=several(*[tensor("float32", 1)] * 6),
    ).on_2_4("fluid_compat.ctr_metric_bundle(input, label, weighted_shape=(1, 1))"),
]

_TRAINING = [
    moved("contrib.distributed_batch_reader", "fluid_compat.distributed_batch_reader"),
    moved("contrib.memory_usage", "fluid_compat.memory_usage"),
    moved("transpiler.details.program_utils.program_to_code", "fluid_compat.program_to_code"),
    call(
        "contrib.model_stat.summary",
        "paddle.flops(main_prog, None, print_detail=True)",
        note="2.x prints its own table of operations. 1.8.5 miscounted activations, biases and groups.",
    ),
    moved(
        "contrib.mixed_precision.AutoMixedPrecisionLists",
        "paddle.static.amp.AutoMixedPrecisionLists",
    ),
    call(
        "contrib.mixed_precision.decorate",
        "paddle.static.amp.decorate(optimizer, amp_lists=amp_lists, init_loss_scaling=init_loss_scaling, "
        "incr_every_n_steps=incr_every_n_steps, decr_every_n_nan_or_inf=decr_every_n_nan_or_inf, "
        "incr_ratio=incr_ratio, decr_ratio=decr_ratio, use_dynamic_loss_scaling=use_dynamic_loss_scaling)",
        mode=Mode.LAYER,
        note="2.x has its own lists of float16 operators, and raises the loss scale one step sooner.",
    ),
]

_PASSES = [
    *(
        moved(f"{_SLIM}.{name}", f"{_QUANTIZATION}.{name}", mode=Mode.LAYER)
        for name in (
            "QuantizationTransformPass",
            "ConvertToInt8Pass",
            "OutScaleForTrainingPass",
            "OutScaleForInferencePass",
        )
    ),
    call(
        f"{_SLIM}.QuantizationFreezePass",
        f"{_QUANTIZATION}.QuantizationFreezePass(scope, place, weight_bits=weight_bits, "
        "activation_bits=activation_bits, weight_quantize_type=weight_quantize_type, "
        "quantizable_op_type=quantizable_op_type)",
        mode=Mode.LAYER,
    ),
    call(
        f"{_SLIM}.AddQuantDequantPass",
        f"{_QUANTIZATION}.AddQuantDequantPass(scope=scope, place=place, moving_rate=moving_rate, "
        "quant_bits=quant_bits, skip_pattern=skip_pattern, quantizable_op_type=quantizable_op_type)",
        unsupported={"is_full_quantized": "is gone. List every type in `quantizable_op_type`."},
        mode=Mode.LAYER,
    ),
    *(
        of_other_release(f"{FLUID}.{_SLIM}.{field}", f"fluid_compat.{operators}")
        for field, operators in (
            ("QuantizationTransformPass._supported_quantizable_op_type", "WEIGHT_QUANTIZED_OPERATORS"),
            ("AddQuantDequantPass._supported_quantizable_op_type", "INPUT_QUANTIZED_OPERATORS"),
            ("AddQuantDequantPass._activation_type", "QUANTIZED_ACTIVATIONS"),
        )
    ),
]

RULES = [*_LAYERS, *_TRAINING, *_PASSES]
