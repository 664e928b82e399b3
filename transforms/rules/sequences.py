"""Sequences of unequal length, recurrent layers and decoding."""

from dataclasses import replace

from ..analysis.arithmetic import dtypes
from ..analysis.modes import Mode
from ..analysis.project import Call
from ..analysis.values import UNKNOWN, Tensor, Value, sequence
from ..engine.rule import Rule, moved, todo
from .results import Gives, as_tensors, floating, joined, like, several, tensor

_CLASSES = "RNNCell GRUCell LSTMCell Decoder BasicDecoder DecodeHelper TrainingHelper GreedyEmbeddingHelper"


def _batched(gives: Gives) -> Gives:
    """The number of rows is never known, which decides how 1.x lined a result up under an operator."""
    return lambda call: frozenset(
        replace(a, batched=True) if isinstance(a, Tensor) else a for a in gives(call)
    )


def _mask(call: Call) -> Value:
    lengths = as_tensors(call.value("x"))
    return frozenset(
        Tensor(name, t.rank and t.rank + 1, t.batched, lacks_axes=True)
        for t in lengths
        for name in dtypes(call.value("dtype"))
    )


_ROWS = _batched(tensor("float", 2))
_IDS = _batched(tensor("int64", 2, counts=True))


def _native(name: str, gives: Gives) -> Rule:
    new = f"paddle.static.nn.sequence_{name}"
    return moved(f"layers.sequence_{name}", new, mode=Mode.LAYER, gives=_batched(gives))


def _helper(api: str, gives: Gives, mode: Mode = Mode.LAYER) -> Rule:
    return moved(api, f"fluid_compat.{api.rpartition('.')[2]}", mode=mode, gives=gives)


def _beam_step(call: Call) -> Value:
    parts = [_IDS(call), _ROWS(call), tensor("int32", 1, counts=True)(call)]
    with_parents = call.literal("return_parent_idx")
    return sequence(parts[: 2 + with_parents]) if isinstance(with_parents, bool) else UNKNOWN


def _mixed_up_steps(call: Call) -> str | None:
    is_taught = "TrainingHelper" in call.project.words_near(call.module).called
    if (is_taught or not call.is_default("impute_finished")) and call.literal("is_test") is not True:
        return (
            "In a graph, 2.4.2 mixed up the steps in the gradient of this loop. It is now the true gradient."
        )
    return None


RULES = [
    *(_native(name, floating("input")) for name in ("pool", "first_step", "last_step", "softmax")),
    *(_native(name, like("x")) for name in ("expand", "expand_as", "reverse")),
    *(_native(name, like("input")) for name in ("reshape", "slice", "scatter", "enumerate")),
    _native("conv", _ROWS),
    _helper("layers.sequence_concat", _batched(joined("input"))),
    _native("pad", several(like("x", rank=None), tensor("int64", 1, counts=True))),
    _native("unpad", like("x", rank=None)),
    moved("layers.sequence_mask", "F.sequence_mask", gives=_mask),
    _helper("nets.sequence_conv_pool", _ROWS),
    _helper("layers.lod_reset", like("x")),
    _helper("layers.lod_append", like("x")),
    *(
        moved(name, f"paddle.base.{name}")
        for name in ("LoDTensor", "LoDTensorArray", "create_lod_tensor", "create_random_int_lodtensor")
    ),
    _helper("layers.dynamic_lstm", several(_ROWS, _ROWS)),
    _helper("layers.dynamic_lstmp", several(_ROWS, _ROWS)),
    _helper("layers.dynamic_gru", _ROWS),
    _helper("layers.gru_unit", several(_ROWS, _ROWS, _ROWS)),
    _helper("layers.lstm_unit", several(_ROWS, _ROWS)),
    todo(
        "layers.lstm",
        "It ran only on cuDNN, with all weights in one flat parameter. Use paddle.nn.LSTM(input_size, "
        "hidden_size, num_layers, time_major=True), and train it again or split that parameter.",
        Mode.LAYER,
    ),
    _helper("layers.linear_chain_crf", _ROWS),
    _helper("layers.crf_decoding", _IDS),
    _helper(
        "layers.chunk_eval", several(*[tensor("float32", 1)] * 3, *[tensor("int64", 1, counts=True)] * 3)
    ),
    *(moved(f"layers.{name}", f"fluid_compat.{name}") for name in _CLASSES.split()),
    moved(
        "layers.SampleEmbeddingHelper",
        "fluid_compat.SampleEmbeddingHelper",
        note="2.x draws other random numbers from a seed. For runs that repeat, call paddle.seed first.",
    ),
    *(
        moved(f"contrib.layers.{name}", f"fluid_compat.{name}", mode=Mode.EITHER)
        for name in ("BasicGRUUnit", "BasicLSTMUnit")
    ),
    _helper("contrib.layers.basic_gru", several(*[tensor("float", 3)] * 2)),
    _helper("contrib.layers.basic_lstm", several(*[tensor("float", 3)] * 3)),
    moved("layers.gather_tree", "F.gather_tree", gives=like("ids")),
    _helper("layers.rnn", lambda call: UNKNOWN),
    moved("layers.BeamSearchDecoder", "paddle.nn.BeamSearchDecoder"),
    _helper("layers.dynamic_decode", lambda call: UNKNOWN).on_2_4(
        "fluid_compat.later_dynamic_decode", note=_mixed_up_steps
    ),
    _helper("layers.beam_search", _beam_step),
    _helper("layers.beam_search_decode", several(tensor("int64", 1, counts=True), tensor("float", 1))),
]
