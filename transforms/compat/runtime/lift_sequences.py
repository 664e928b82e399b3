"""Sequences of unequal length in a section. Their rows lie end to end, and the run knows their lengths."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
import paddle.nn.functional as F

from .activations import activate
from .basics import Tensor, size_along
from .creation import fill_constant_batch_size_like
from .lift_layers import ParameterMaker
from .lift_lazy import current_call, in_static_program, once, running_call


def lengths_of(x: Tensor) -> Tensor:
    """The lengths of the input that `x` comes from: the one that has had as many rows on every batch."""
    call: Any = running_call()
    known, sources = call.run.lengths, call.remembered("sequence sources", lambda: set(call.run.lengths))
    fitting = [name for name in known if name in sources or not sources]
    if paddle.in_dynamic_mode():
        fitting = [name for name in fitting if int(known[name].sum()) == len(x)]
        if not fitting and call.run.is_example:
            return paddle.ones([len(x)], "int64")
        if len({tuple(known[name].tolist()) for name in fitting}) != 1:
            raise ValueError(
                f"A sequence layer got {len(x)} rows, which fits the lengths of {fitting or 'no input'}. "
                "Feed them with their lengths, or pad the sequences and pass the lengths yourself."
            )
        sources.intersection_update(fitting)
    return known[fitting[0]]


class Padding:
    """Moves between rows that lie end to end and the shape [sequences, steps, ...]."""

    def __init__(self, lengths: Tensor, steps: Any = None) -> None:
        self.lengths = lengths.reshape([-1, 1])
        self.steps = paddle.arange(lengths.max() if steps is None else steps, dtype="int64").unsqueeze(0)
        self.starts = paddle.cumsum(self.lengths, 0) - self.lengths
        self.mask = self.steps < self.lengths

    def padded(self, x: Tensor, fill: Any = 0.0, shift: int = 0) -> Tensor:
        """With `shift`, each step holds the row that many steps later."""
        steps = self.steps + shift
        is_inside = paddle.logical_and(steps >= 0, steps < self.lengths)
        rows = paddle.gather(x, ((self.starts + steps) * is_inside.astype("int64")).flatten())
        is_inside = is_inside.reshape([-1] + [1] * (len(x.shape) - 1)).astype(x.dtype)
        rows = rows * is_inside + (1 - is_inside) * fill
        return rows.reshape([size_along(self.mask, 0), size_along(self.mask, 1), *x.shape[1:]])

    def rows(self, padded: Tensor) -> Tensor:
        return paddle.gather(
            padded.flatten(0, 1), paddle.nonzero(self.mask.astype("int64").flatten()).flatten()
        )

    def reversed(self, x: Tensor) -> Tensor:
        return paddle.gather(x, self.rows(self.starts + self.lengths - 1 - self.steps))


def pool_sequences(input: Tensor, pool_type: str, is_test: bool = False, pad_value: float = 0.0) -> Tensor:
    """One row for each sequence: its "sum", "average", "sqrt", "max", "first" or "last"."""
    kind, padding = pool_type.lower(), Padding(lengths_of(input))
    counts = padding.lengths.reshape([-1] + [1] * (len(input.shape) - 1)).astype(input.dtype)
    if kind in ("first", "last"):
        places = padding.starts + (padding.lengths - 1 if kind == "last" else 0)
        pooled = paddle.gather(input, (places * (padding.lengths > 0).astype("int64")).flatten())
    elif kind == "max":
        # Of equal rows only the first gets the gradient, unlike with paddle.max.
        padded = padding.padded(input, -1e30)
        pooled = paddle.take_along_axis(padded, padded.argmax(1, keepdim=True), 1, broadcast=False).squeeze(1)
    else:
        power = {"sum": 0.0, "average": 1.0, "sqrt": 0.5}[kind]
        pooled = padding.padded(input).sum(1) / counts.clip(min=1) ** power
    is_filled = (counts > 0).astype(input.dtype)
    return pooled * is_filled + (1 - is_filled) * pad_value


def first_rows(input: Tensor) -> Tensor:
    return pool_sequences(input, "first")


def last_rows(input: Tensor) -> Tensor:
    return pool_sequences(input, "last")


def full_like_batch(
    input: Tensor,
    shape: Any,
    dtype: Any,
    value: float,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    force_cpu: bool = False,
) -> Tensor:
    """A constant with the batch size of `input`: for sequences, that is how many there are."""
    if in_static_program():
        return fill_constant_batch_size_like(**locals())
    shape, run = list(shape), getattr(current_call(), "run", None)
    shape[output_dim_idx] = size_along(input, input_dim_idx)
    if run and input_dim_idx == 0:
        sources = once(lambda: [name for name, lengths in run.lengths.items() if lengths.sum() == len(input)])
        if sources and once(lambda: len(input) > 1):  # One row of the example fits any input.
            shape[output_dim_idx] = size_along(lengths_of(input), 0)
    return paddle.full(shape, value, dtype)


def softmax_sequences(input: Tensor, use_cudnn: bool = False, name: str | None = None) -> Tensor:
    padding = Padding(lengths_of(input))
    return padding.rows(F.softmax(padding.padded(input, -1e30), axis=1))


def reverse_sequences(x: Tensor, name: str | None = None) -> Tensor:
    return Padding(lengths_of(x)).reversed(x)


def repeat_along_sequences(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Row i of `x`, once for each row in sequence i of `y`."""
    return paddle.repeat_interleave(x, lengths_of(y), axis=0)


def pad_sequences(x: Tensor, pad_value: Tensor, maxlen: Any = None, name: str | None = None) -> Any:
    lengths = lengths_of(x)
    return Padding(lengths, maxlen).padded(x, pad_value.astype(x.dtype)), lengths


def unpad_sequences(x: Tensor, length: Tensor, name: str | None = None) -> Tensor:
    call: Any = running_call()
    lengths = length.flatten().astype("int64") + int(call.run.is_example)  # The example's lengths are zeros.
    call.run.lengths[call.unique("sequence_unpad")] = lengths
    rows = Padding(lengths, size_along(x, 1)).rows(x)
    return rows.unsqueeze(1) if len(rows.shape) == 1 else rows


def reshape_sequences(input: Tensor, new_dim: int) -> Tensor:
    call: Any = running_call()
    lengths = lengths_of(input) * input.shape[1] // new_dim
    if call.run.is_example:  # Guessed lengths need not divide.
        lengths = lengths.clip(min=1)
        input = paddle.zeros([int(lengths.sum()), new_dim], input.dtype)
    call.run.lengths[call.unique("sequence_reshape")] = lengths
    return input.reshape([-1, new_dim])


def lazy_sequence_conv(
    input: Tensor,
    num_filters: int,
    filter_size: int = 3,
    filter_stride: int = 1,
    padding: bool = True,
    padding_start: int | None = None,
    bias_attr: Any = None,
    param_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    maker, layout = ParameterMaker("sequence_conv", name=name), Padding(lengths_of(input))
    weight = maker.create_parameter(param_attr, [filter_size * input.shape[1], num_filters], input.dtype)
    bias = maker.create_parameter(bias_attr, [num_filters], input.dtype, is_bias=True)
    first = -(filter_size // 2) if padding_start is None else padding_start
    windows = [layout.rows(layout.padded(input, shift=first + index)) for index in range(filter_size)]
    return activate(F.linear(paddle.concat(windows, axis=1), weight, bias), act)


def scan_sequences(step: Callable[..., Any], x: Tensor, states: Any, width: int, is_reverse: bool) -> Any:
    """Calls `states = step(row, *states)` along each sequence, and gives each state for every row."""
    padding = Padding(lengths_of(x))
    steps = padding.padded(padding.reversed(x) if is_reverse else x).transpose([1, 0, 2])
    states = [paddle.zeros([size_along(steps, 1), width], x.dtype) if s is None else s for s in states]
    if paddle.in_dynamic_mode():
        history = []
        for row in steps.unbind(0):
            states = step(row, *states)
            history.append(paddle.concat(states, 1))
        stacked = paddle.stack(history)
    else:  # An export has to hold the loop itself.

        def advance(time: Tensor, joined: Tensor, stacked: Tensor) -> list[Tensor]:
            joined = paddle.concat(step(paddle.gather(steps, time)[0], *joined.split(len(states), 1)), 1)
            return [time + 1, joined, paddle.scatter(stacked, time, joined.unsqueeze(0))]

        count = paddle.shape(steps)[:1].astype("int64")
        empty = paddle.zeros([size_along(steps, 0), size_along(steps, 1), width * len(states)], x.dtype)
        start = [paddle.zeros([1], "int64"), paddle.concat(states, 1), empty]
        stacked = paddle.static.nn.while_loop(lambda time, *_: time < count, advance, start)[2]
    rows = padding.rows(stacked.transpose([1, 0, 2]))
    return (padding.reversed(rows) if is_reverse else rows).split(len(states), 1)


def gate_function(name: str) -> Callable[[Tensor], Tensor]:
    return lambda x: activate(x, None if name == "identity" else name)


def lazy_lstm(
    input: Tensor,
    size: int,
    h_0: Tensor = None,
    c_0: Tensor = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    dtype: Any = "float32",
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The hidden and cell states along sequences. `size` is four times their width."""
    maker, width = ParameterMaker("lstm", name=name), size // 4
    weight = maker.create_parameter(param_attr, [width, 4 * width], dtype)
    bias = maker.create_parameter(bias_attr, [1, (7 if use_peepholes else 4) * width], dtype, is_bias=True)
    peepholes = paddle.split(bias[0, 4 * width :], 3) if use_peepholes else [0.0] * 3
    gate, of_cell, of_candidate = map(gate_function, (gate_activation, cell_activation, candidate_activation))

    def step(given: Tensor, hidden: Tensor, cell: Tensor) -> list[Tensor]:
        candidate, write, keep, show = paddle.split(given + paddle.matmul(hidden, weight), 4, axis=1)
        write, keep = gate(write + cell * peepholes[0]), gate(keep + cell * peepholes[1])
        cell = write * of_candidate(candidate) + keep * cell
        return [gate(show + cell * peepholes[2]) * of_cell(cell), cell]

    hidden, cell = scan_sequences(step, input + bias[0, : 4 * width], [h_0, c_0], width, is_reverse)
    return hidden, cell.detach()  # 1.x took no gradient from the cells.


def gru_step(
    maker: ParameterMaker, size: int, param_attr: Any, bias_attr: Any, functions: Any, origin_mode: bool
) -> Callable[[Tensor, Tensor], list[Tensor]]:
    """Makes the weights, and gives a function for the new state, the reset old one, and the gates."""
    # The weights of the two gates come first in memory, and then those of the candidate.
    weights = maker.create_parameter(param_attr, [size, 3 * size], maker.input_dtype()).flatten()
    for_gates, for_candidate = (part.reshape([size, -1]) for part in weights.split([2 * size * size, -1]))
    bias = maker.create_parameter(bias_attr, [1, 3 * size], maker.input_dtype(), is_bias=True)
    of_gates, of_candidate = map(gate_function, functions)

    def step(given: Tensor, hidden: Tensor) -> list[Tensor]:
        gates, candidate = (given if bias is None else given + bias).split([2 * size, size], 1)
        update, reset = of_gates(gates + paddle.matmul(hidden, for_gates)).split(2, 1)
        candidate = of_candidate(candidate + paddle.matmul(reset * hidden, for_candidate))
        kept = update if origin_mode else 1 - update
        gates = paddle.concat([update, reset, candidate], 1)
        return [kept * hidden + (1 - kept) * candidate, reset * hidden, gates]

    return step


def lazy_gru(
    input: Tensor,
    size: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    candidate_activation: str = "tanh",
    h_0: Tensor = None,
    origin_mode: bool = False,
) -> Tensor:
    """The hidden states along sequences. `input` is three times `size` wide."""
    functions = gate_activation, candidate_activation
    step = gru_step(ParameterMaker("gru", input=input), size, param_attr, bias_attr, functions, origin_mode)
    return scan_sequences(lambda row, hidden: step(row, hidden)[:1], input, [h_0], size, is_reverse)[0]


def lazy_gru_unit(
    input: Tensor,
    hidden: Tensor,
    size: int,
    param_attr: Any = None,
    bias_attr: Any = None,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    origin_mode: bool = False,
) -> tuple[Tensor, ...]:
    """One step. 1.8.5 ignored both activations."""
    maker, functions = ParameterMaker("gru_unit", input=input), ("sigmoid", "tanh")
    return tuple(gru_step(maker, size // 3, param_attr, bias_attr, functions, origin_mode)(input, hidden))
