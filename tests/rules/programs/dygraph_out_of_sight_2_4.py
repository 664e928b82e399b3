"""Code for 2.0 to 2.4 whose values pass through places that the analysis cannot see. Recorded on 2.4.2.

Here results that had shape [] in 2.4 too leave sight, so no axis may be added on a mere guess.
"""

import types

import numpy as np
import paddle
from given import floats, hidden
from paddle import nn


def case_what_had_no_axis_gains_none():
    x = paddle.tanh(floats(3))
    parts = hidden(x.unbind())
    return (
        paddle.stack(parts),
        paddle.stack([parts[0] * 2, parts[1]]),
        paddle.stack([hidden(paddle.einsum("i,i", x, x))]),
        paddle.stack([part * 2 for part in x.unbind()]),
        x.sum().numpy()[0],
    )


def case_items_of_a_list_and_of_a_vector():
    parts, vector = hidden(paddle.tanh(floats(3)).unbind()), hidden(floats(3))
    numbers, arrays = hidden([0.5, np.float64(2)]), hidden([np.array(0.5)])
    return (
        paddle.stack([paddle.exp(parts[k]) for k in range(2)]),
        paddle.stack([paddle.exp(vector[k]) for k in range(2)]),
        paddle.stack([paddle.to_tensor(number) for number in numbers]),
        paddle.stack([paddle.to_tensor(array, "float32") for array in arrays]),
    )


def _remember(memory, scores):
    memory.values.append(scores[:1].squeeze())
    memory.actions.append(paddle.argmax(scores))
    memory.chances.append(scores[1])


def case_a_memory_of_both_kinds():
    memory = types.SimpleNamespace(values=[], actions=[], chances=[])
    for step in range(2):
        _remember(memory, paddle.tanh(floats(3) + step))
    return paddle.stack(memory.values), paddle.stack(memory.actions), paddle.concat(memory.chances)


class _Critic(nn.Layer):
    def forward(self, x):
        return x[:1].squeeze(0)


def case_a_layer_out_of_sight_that_squeezes():
    critic = hidden(_Critic)()
    return paddle.stack([critic(floats(3)) for _ in range(2)])


def case_the_rows_of_a_vector():
    x = paddle.tanh(floats(3))
    return paddle.stack([item * 2 for item in x]), paddle.concat([item for item in x if item > -1])


def case_elements_that_are_collected_as_arrays():
    labels, seen = hidden(paddle.arange(3)), []
    for index in range(2):
        seen.append(labels[index].numpy())
    return np.array(seen)
