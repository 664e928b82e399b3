"""Decoding step by step, until every sequence has ended."""

from __future__ import annotations

import collections
import contextlib
from typing import Any

import paddle
import paddle.nn.functional as F

from .basics import Tensor
from .cells import choose_rows, swap_batch_and_time
from .creation import fill_constant_batch_size_like
from .step_loops import StepLoop


class Decoder:
    """What `dynamic_decode` drives. A subclass defines `initialize` and `step`."""

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Tensor) -> Any:
        return outputs, final_states


class DecodeHelper:
    """Gives a BasicDecoder its inputs. A subclass defines `initialize`, `sample` and `next_inputs`."""


class BasicDecoder(Decoder):
    """Runs a cell, and lets a helper pick each next input."""

    OutputWrapper = collections.namedtuple("OutputWrapper", ["cell_outputs", "sample_ids"])

    def __init__(self, cell: Any, helper: Any, output_fn: Any = None) -> None:
        self.cell, self.helper, self.output_fn = cell, helper, output_fn

    def initialize(self, initial_cell_states: Any) -> Any:
        inputs, finished = self.helper.initialize()
        return inputs, initial_cell_states, finished

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> Any:
        outputs, states = self.cell(inputs, states, **kwargs)
        outputs = self.output_fn(outputs) if self.output_fn else outputs
        ids = self.helper.sample(time=time, outputs=outputs, states=states)
        ids.stop_gradient = True
        finished, inputs, states = self.helper.next_inputs(
            time=time, outputs=outputs, states=states, sample_ids=ids
        )
        return self.OutputWrapper(outputs, ids), states, inputs, finished


class TrainingHelper(DecodeHelper):
    """Feeds the true sequence, whatever the cell has predicted."""

    def __init__(self, inputs: Any, sequence_length: Tensor, time_major: bool = False) -> None:
        self.inputs, self.sequence_length, self.time_major = inputs, sequence_length, time_major
        self.axis = 0 if time_major else 1
        # The last step asks for an input too.
        self.padded = paddle.utils.map_structure(self._one_step_longer, inputs)

    def _one_step_longer(self, x: Tensor) -> Tensor:
        return F.pad(x, [int(index == 2 * self.axis + 1) for index in range(2 * len(x.shape))])

    def _at(self, time: Tensor) -> Any:
        # On a CPU, paddle.gather has a wrong gradient along any axis but the first.
        return paddle.utils.map_structure(
            lambda x: paddle.index_select(x, time, self.axis).squeeze(self.axis), self.padded
        )

    def initialize(self) -> Any:
        return self._at(paddle.zeros([1], "int64")), self.sequence_length == 0

    def sample(self, time: Tensor, outputs: Tensor, states: Any) -> Tensor:
        return paddle.argmax(outputs, axis=-1)

    def next_inputs(self, time: Tensor, outputs: Tensor, states: Any, sample_ids: Tensor) -> Any:
        return self.sequence_length.astype("int64") <= time + 1, self._at(time + 1), states


class GreedyEmbeddingHelper(DecodeHelper):
    """Feeds the embedding of the likeliest token."""

    def __init__(self, embedding_fn: Any, start_tokens: Tensor, end_token: int) -> None:
        self.embedding_fn, self.start_tokens, self.end_token = embedding_fn, start_tokens, end_token

    def initialize(self) -> Any:
        finished = fill_constant_batch_size_like(self.start_tokens, [-1], "bool", False)
        return self.embedding_fn(self.start_tokens), finished

    def sample(self, time: Tensor, outputs: Tensor, states: Any) -> Tensor:
        return paddle.argmax(outputs, axis=-1)

    def next_inputs(self, time: Tensor, outputs: Tensor, states: Any, sample_ids: Tensor) -> Any:
        return sample_ids == self.end_token, self.embedding_fn(sample_ids), states


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Feeds the embedding of a token that is drawn from the softmax. paddle.seed makes it repeat."""

    def __init__(
        self,
        embedding_fn: Any,
        start_tokens: Tensor,
        end_token: int,
        softmax_temperature: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding_fn, start_tokens, end_token)
        self.softmax_temperature = softmax_temperature or 1.0

    def sample(self, time: Tensor, outputs: Tensor, states: Any) -> Tensor:
        chances = F.softmax(outputs / self.softmax_temperature)
        chances.stop_gradient = True
        return paddle.multinomial(chances).squeeze(1).astype(self.start_tokens.dtype)


def dynamic_decode(
    decoder: Any,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    *,
    decoder_tracks_ends: bool = False,
    **kwargs: Any,
) -> Any:
    """Steps a decoder until all has ended, or `max_step_num + 1` times.

    paddle.nn.dynamic_decode ends a beam search at another step, and fails on a run shorter than the last.
    """
    each, loop = paddle.utils.map_structure, StepLoop()
    first_inputs, first_states, first_ended = decoder.initialize(inits)
    ended = paddle.assign(first_ended)
    lengths = paddle.zeros_like(ended, "int64")
    ended.stop_gradient = lengths.stop_gradient = True
    with loop.steps(is_test):
        inputs, states = each(loop.remember, first_inputs), each(loop.remember, first_states)
        # A decoder may change the lists that it is handed.
        copies = each(lambda x: x, [inputs, states])
        outputs, new_states, new_inputs, finished = decoder.step(loop.time, *copies, **kwargs)
        if decoder_tracks_ends:
            paddle.assign(getattr(new_states, "lengths", lengths), lengths)
            paddle.assign(finished, ended)
        else:
            if impute_finished:
                new_states = each(lambda old, new: choose_rows(ended, old, new), states, new_states)
            paddle.assign(lengths + paddle.logical_not(ended).astype("int64"), lengths)
            paddle.assign(paddle.logical_or(ended, finished), ended)
        if is_test:  # 1.8.5 then kept a decoder's own record of the ends in the same variable as this one.
            new_states = each(
                lambda first, new: ended if first is first_ended else new, first_states, new_states
            )
        each(loop.update_memory, inputs, new_inputs)
        each(loop.update_memory, states, new_states)
        each(loop.output, outputs)
        goes_on = paddle.logical_not(paddle.all(ended)).reshape([1])
        if max_step_num is not None:
            goes_on = paddle.logical_and(goes_on, loop.next_time <= max_step_num)
        paddle.assign(goes_on, loop.goes_on)
    outputs, states = paddle.utils.pack_sequence_as(outputs, loop.stacked()), each(loop.last, states)
    with contextlib.suppress(NotImplementedError):
        outputs, states = decoder.finalize(outputs, states, lengths)
    outputs = outputs if output_time_major else each(swap_batch_and_time, outputs)
    return (outputs, states, lengths) if return_length else (outputs, states)


def later_dynamic_decode(
    decoder: Any,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> Any:
    """As in 2.4, where it also ran in dygraph, and a beam search itself said which beams had ended."""
    settings = inits, max_step_num, output_time_major, impute_finished, is_test, return_length
    if paddle.in_dynamic_mode():
        return paddle.nn.dynamic_decode(decoder, *settings, **kwargs)
    tracks_ends = getattr(decoder, "tracks_own_finished", False)
    return dynamic_decode(decoder, *settings, decoder_tracks_ends=tracks_ends, **kwargs)
