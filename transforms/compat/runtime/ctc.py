"""Connectionist temporal classification, on sequences or on padded batches with their lengths."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F

from .basics import Tensor, in_old_graph, run_operator, size_along
from .detection import without_gradient
from .shapes import declare_shape


def warpctc(
    input: Tensor,
    label: Tensor,
    blank: int = 0,
    norm_by_times: bool = False,
    input_length: Tensor = None,
    label_length: Tensor = None,
) -> Tensor:
    """The CTC loss of each sequence, in shape [N, 1], from unnormalized scores."""
    inputs = {"Logits": input, "Label": label}
    if input_length is not None and label_length is not None:
        inputs.update(LogitsLength=input_length, LabelLength=label_length)
    outputs = {"Loss": input.dtype, "WarpCTCGrad": input.dtype}
    return run_operator("warpctc", inputs, outputs, blank=blank, norm_by_times=norm_by_times)[0]


def ctc_greedy_decoder(
    input: Tensor, blank: int, input_length: Tensor = None, padding_value: int = 0, name: str | None = None
) -> Any:
    """The best class of each step, without repeats and blanks. A padded result comes with its lengths."""
    if input_length is None:
        _, best = run_operator("top_k", {"X": input}, {"Out": input.dtype, "Indices": "int64"}, k=1)
        merged = run_operator("ctc_align", {"Input": best}, {"Output": "int64"}, blank=blank)
        return without_gradient([best, merged])[1]
    best = paddle.argmax(input, 2)
    steps = paddle.arange(size_along(best, 1), dtype="int64")
    is_new = (best != paddle.roll(best, 1, 1)) | (steps == 0)
    is_kept = is_new & (best != blank) & (steps < input_length.reshape([-1, 1]))
    lengths = is_kept.astype("int64").sum(1, keepdim=True)
    kept_first = paddle.argsort(steps + (~is_kept).astype("int64") * (steps.max() + 1), 1)
    padding = paddle.full_like(best, padding_value)
    decoded = paddle.where(steps < lengths, paddle.index_sample(best, kept_first), padding)
    return without_gradient([declare_shape(decoded, best.shape), lengths])


def edit_distance(
    input: Tensor,
    label: Tensor,
    normalized: bool = True,
    ignored_tokens: Any = None,
    input_length: Tensor = None,
    label_length: Tensor = None,
) -> Any:
    """The Levenshtein distance of each pair of sequences, in shape [N, 1], and the number of pairs."""
    if not in_old_graph():
        both = F.loss.edit_distance(input, label, normalized, ignored_tokens, input_length, label_length)
        return tuple(sorted(both, key=paddle.is_integer))  # 2.6 gives the count first.
    if ignored_tokens is not None and len(ignored_tokens):
        input, label = (
            run_operator("sequence_erase", {"X": tokens}, {"Out": "int64"}, tokens=list(ignored_tokens))
            for tokens in (input, label)
        )
    inputs = {"Hyps": input, "Refs": label}
    if input_length is not None and label_length is not None:
        inputs.update(HypsLength=input_length, RefsLength=label_length)
    outputs = {"Out": "float32", "SequenceNum": "int64"}
    distances, count = run_operator("edit_distance", inputs, outputs, normalized=normalized)
    # The operator declares other types than it gives.
    distances.desc.set_dtype(paddle.float32)
    count.desc.set_dtype(paddle.int64)
    return without_gradient([distances, count])
