"""Connectionist temporal classification, on sequences or on padded batches with their lengths."""

from __future__ import annotations

from typing import Any

import paddle

from .basics import Tensor, run_operator
from .detection import without_gradient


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
    _, best = run_operator("top_k", {"X": input}, {"Out": input.dtype, "Indices": "int64"}, k=1)
    inputs, outputs = {"Input": without_gradient(best)}, {"Output": "int64"}
    if input_length is not None:
        inputs = {"Input": paddle.squeeze(best, 2), "InputLength": input_length}
        outputs["OutputLength"] = "int64"
    return without_gradient(
        run_operator(
            "ctc_align", inputs, outputs, blank=blank, merge_repeated=True, padding_value=padding_value
        )
    )


def edit_distance(
    input: Tensor,
    label: Tensor,
    normalized: bool = True,
    ignored_tokens: Any = None,
    input_length: Tensor = None,
    label_length: Tensor = None,
) -> Any:
    """The Levenshtein distance of each pair of sequences, in shape [N, 1], and the number of pairs."""
    if ignored_tokens is not None and len(ignored_tokens):
        input, label = (
            run_operator("sequence_erase", {"X": tokens}, {"Out": "int64"}, tokens=list(ignored_tokens))
            for tokens in (input, label)
        )
    inputs = {"Hyps": input, "Refs": label}
    if input_length is not None and label_length is not None:
        inputs.update(HypsLength=input_length, RefsLength=label_length)
    outputs = {"Out": "float32", "SequenceNum": "int64"}
    return without_gradient(run_operator("edit_distance", inputs, outputs, normalized=normalized))
