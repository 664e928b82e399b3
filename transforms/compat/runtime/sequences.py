"""Layers over sequences of unequal length, whose operators 2.6 still has."""

from __future__ import annotations

from typing import Any

import paddle

from .basics import Tensor, as_rows, is_tensor, keep_one_dimension, run_operator


def lod_reset(x: Tensor, y: Tensor = None, target_lod: Any = None) -> Tensor:
    """`x` with the sequence boundaries of `y`, or with the offsets that `y` or `target_lod` holds."""
    return run_operator("lod_reset", {"X": x, "Y": y}, {"Out": x.dtype}, target_lod=target_lod)


def lod_append(x: Tensor, level: Any) -> Tensor:
    """`x` with one more, innermost, level of sequence boundaries."""
    y, offsets = (level, None) if is_tensor(level) else (None, list(level))
    return run_operator("lod_reset", {"X": x, "Y": y}, {"Out": x.dtype}, target_lod=offsets, append=True)


def with_lengths_of(source: Tensor, result: Tensor) -> Tensor:
    """`result`, which has a row for each row of `source`, with any sequence lengths that `source` has."""
    if paddle.in_dynamic_mode():
        return result
    # A sum takes its lengths from the first operand. Unlike lod_reset, it also works where there are none.
    zeros = paddle.zeros_like(as_rows(source)[:, :1], result.dtype)
    return zeros.reshape([0] + [1] * (len(result.shape) - 1)) + result


def chunk_eval_outputs(outputs: dict[str, Any]) -> dict[str, Any]:
    """The operator's output "F1-Score" is called "F1_Score" in dygraph, which leaves any other empty."""
    if not paddle.in_dynamic_mode():
        return outputs
    return {name.replace("-", "_"): value for name, value in outputs.items()}


def reduce_sequences(reduce: Any, input: Tensor, dim: Any, keep_dim: bool = False) -> Tensor:
    """A reduction that keeps sequence lengths where it keeps the rows, as in 1.x."""
    axes = [] if dim is None else paddle.utils.flatten(dim)
    result = keep_one_dimension(reduce(input, axis=dim, keepdim=keep_dim).astype(input.dtype))
    return (
        with_lengths_of(input, result) if axes and all(axis % len(input.shape) for axis in axes) else result
    )


def sequence_concat(input: Any, name: str | None = None) -> Tensor:
    """2.6 writes the gradient to the wrong places, and past their end, if only some inputs ask for one."""
    parts = list(input)
    if not all(part.stop_gradient for part in parts):
        parts = [paddle.assign(part) if part.stop_gradient else part for part in parts]
        for part in parts:
            part.stop_gradient = False
    return paddle.static.nn.sequence_concat(parts, name)


def sequence_conv_pool(
    input: Tensor,
    num_filters: int,
    filter_size: int,
    param_attr: Any = None,
    act: str | None = "sigmoid",
    pool_type: str = "max",
    bias_attr: Any = None,
) -> Tensor:
    """A convolution along each sequence, pooled to one row."""
    windows = paddle.static.nn.sequence_conv(
        input, num_filters, filter_size, param_attr=param_attr, bias_attr=bias_attr, act=act
    )
    return paddle.static.nn.sequence_pool(windows, pool_type)


def linear_chain_crf(input: Tensor, label: Tensor, param_attr: Any = None, length: Tensor = None) -> Tensor:
    """The negative log-likelihood of each sequence's labels. With `length`, the sequences are padded."""
    tags = input.shape[-1]
    layer = paddle.framework.LayerHelper("linear_chain_crf")
    transition = layer.create_parameter(param_attr, [tags + 2, tags], input.dtype)
    inputs = {"Emission": input, "Transition": transition, "Label": label, "Length": length}
    outputs = dict.fromkeys(["LogLikelihood", "Alpha", "EmissionExps", "TransitionExps"], input.dtype)
    return run_operator("linear_chain_crf", inputs, outputs)[0]


def crf_decoding(input: Tensor, param_attr: Any, label: Tensor = None, length: Tensor = None) -> Tensor:
    """The likeliest labels under the named transitions; with `label`, where they are right."""
    transition = paddle.static.default_main_program().global_block().var(param_attr.name)
    inputs = {"Emission": input, "Transition": transition, "Label": label, "Length": length}
    return run_operator("crf_decoding", inputs, {"ViterbiPath": "int64"})


def chunk_eval(
    input: Tensor,
    label: Tensor,
    chunk_scheme: str,
    num_chunk_types: int,
    excluded_chunk_types: Any = None,
    seq_length: Tensor = None,
) -> tuple[Tensor, ...]:
    """Precision, recall and F1, then how many chunks were predicted, labelled and right."""
    shares = dict.fromkeys(["Precision", "Recall", "F1-Score"], "float32")
    counts = dict.fromkeys(["NumInferChunks", "NumLabelChunks", "NumCorrectChunks"], "int64")
    results = run_operator(
        "chunk_eval",
        {"Inference": input, "Label": label, "SeqLength": seq_length},
        {**shares, **counts},
        chunk_scheme=chunk_scheme,
        num_chunk_types=num_chunk_types,
        excluded_chunk_types=excluded_chunk_types or [],
    )
    return tuple(results)


def beam_search(
    pre_ids: Tensor,
    pre_scores: Tensor,
    ids: Tensor,
    scores: Tensor,
    beam_size: int,
    end_id: int,
    level: int = 0,
    is_accumulated: bool = True,
    name: str | None = None,
    return_parent_idx: bool = False,
) -> tuple[Tensor, ...]:
    """One step: the ids and scores that stay in each beam, and if asked the row that each came from."""
    results = run_operator(
        "beam_search",
        {"pre_ids": pre_ids, "pre_scores": pre_scores, "ids": ids, "scores": scores},
        {"selected_ids": pre_ids.dtype, "selected_scores": pre_scores.dtype, "parent_idx": "int32"},
        beam_size=beam_size,
        end_id=end_id,
        level=level,
        is_accumulated=is_accumulated,
    )
    return tuple(results if return_parent_idx else results[:2])


def beam_search_decode(
    ids: Any, scores: Any, beam_size: int, end_id: int, name: str | None = None
) -> tuple[Tensor, ...]:
    """Whole sentences and their scores, from the arrays of what `beam_search` kept at each step."""
    inputs, outputs = (
        {"Ids": ids, "Scores": scores},
        {"SentenceIds": ids.dtype, "SentenceScores": scores.dtype},
    )
    return tuple(run_operator("beam_search_decode", inputs, outputs, beam_size=beam_size, end_id=end_id))
