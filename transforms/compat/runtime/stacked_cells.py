"""Whole multi-layer GRUs and LSTMs over padded inputs."""

from __future__ import annotations

import copy
from typing import Any

import paddle
import paddle.nn.functional as F

from .basics import Tensor
from .cells import GRUCell, LSTMCell, RNNCell, choose_rows, rnn


class StackedCell(RNNCell):
    """Cells on top of each other. A step past a sequence's end repeats the last output."""

    def __init__(self, cells: list[Any], dropout_prob: float | None, dropout_mode: str) -> None:
        self.cells, self.dropout_prob, self.dropout_mode = cells, dropout_prob, dropout_mode

    def call(self, inputs: Any, states: Any) -> Any:
        x, *mask = inputs
        for index, cell in enumerate(self.cells):
            new = cell(x, states[index])[1]
            if mask:
                new = paddle.utils.map_structure(lambda a, b: choose_rows(mask[0], a, b), new, states[index])
            states[index], x = new, paddle.utils.flatten(new)[0]
            x = F.dropout(x, self.dropout_prob, mode=self.dropout_mode) if self.dropout_prob else x
        return x, states

    @property
    def state_shape(self) -> Any:
        return [cell.state_shape for cell in self.cells]


def cell_settings(name: str, layer: int, backwards: int, param_attr: Any, bias_attr: Any) -> dict[str, Any]:
    """The names that 1.x gave to one layer of one direction."""
    settings = {"name": f"{name}_reverse_layers_{layer}" if backwards else f"{name}_layers_{layer}"}
    for key, attr, letter in (("param_attr", param_attr, "w"), ("bias_attr", bias_attr, "b")):
        settings[key] = own = copy.deepcopy(attr)
        if own and own.name:
            own.name += f"_{'bw' if backwards else 'fw'}_{letter}_{layer}"
    return settings


def run_directions(
    stacks: list[StackedCell], input: Tensor, firsts: list[Tensor], lengths: Tensor, batch_first: bool
) -> tuple[Tensor, ...]:
    """The outputs side by side, then each kind of last state as [layers * directions, batch, width]."""
    inputs, layers, directions = [input], range(len(stacks[0].cells)), len(stacks)
    if lengths is not None:
        steps = paddle.shape(input)[int(batch_first)].reshape([1])
        steps.stop_gradient = True
        mask = F.sequence_mask(lengths, steps, "float32")
        inputs.append(mask if batch_first else mask.transpose([1, 0]))
    outputs, lasts = [], []
    for side, stack in enumerate(stacks):
        states = None
        if firsts[0] is not None:
            shape = [len(layers), directions, -1, stack.cells[0].hidden_size]
            parts = [first.reshape(shape)[layer, side] for layer in layers for first in firsts]
            states = [parts[i : i + 2] for i in range(0, len(parts), 2)] if len(firsts) == 2 else parts
        output, last = rnn(stack, inputs, states, time_major=not batch_first, is_reverse=bool(side))
        outputs.append(output)
        lasts.append(last)
    in_order = [paddle.utils.flatten(last[layer]) for layer in layers for last in lasts]
    return (paddle.concat(outputs, axis=2), *(paddle.stack(kind) for kind in zip(*in_order)))


def basic_gru(
    input: Tensor,
    init_hidden: Tensor,
    hidden_size: int,
    num_layers: int = 1,
    sequence_length: Tensor = None,
    dropout_prob: float = 0.0,
    bidirectional: bool = False,
    batch_first: bool = True,
    param_attr: Any = None,
    bias_attr: Any = None,
    gate_activation: Any = None,
    activation: Any = None,
    dtype: Any = "float32",
    name: str = "basic_gru",
) -> tuple[Tensor, ...]:
    """All outputs, and the last hidden states."""
    stacks, shared = [], {"gate_activation": gate_activation, "activation": activation, "dtype": dtype}
    for side in range(2 if bidirectional else 1):
        settings = (cell_settings(name, layer, side, param_attr, bias_attr) for layer in range(num_layers))
        cells = [GRUCell(hidden_size, **own, **shared) for own in settings]
        stacks.append(StackedCell(cells, dropout_prob, "downscale_in_infer"))
    return run_directions(stacks, input, [init_hidden], sequence_length, batch_first)


def basic_lstm(
    input: Tensor,
    init_hidden: Tensor,
    init_cell: Tensor,
    hidden_size: int,
    num_layers: int = 1,
    sequence_length: Tensor = None,
    dropout_prob: float = 0.0,
    bidirectional: bool = False,
    batch_first: bool = True,
    param_attr: Any = None,
    bias_attr: Any = None,
    gate_activation: Any = None,
    activation: Any = None,
    forget_bias: float = 1.0,
    dtype: Any = "float32",
    name: str = "basic_lstm",
) -> tuple[Tensor, ...]:
    """All outputs, the last hidden states and the last cells."""
    stacks = []
    for side in range(2 if bidirectional else 1):
        if side and not (bias_attr and bias_attr.name):
            bias_attr = param_attr  # As 1.8.5 did for the backward direction.
        settings = (cell_settings(name, layer, side, param_attr, bias_attr) for layer in range(num_layers))
        cells = [LSTMCell(hidden_size, forget_bias=forget_bias, dtype=dtype, **own) for own in settings]
        stacks.append(StackedCell(cells, dropout_prob, "upscale_in_train"))
    return run_directions(stacks, input, [init_hidden, init_cell], sequence_length, batch_first)
