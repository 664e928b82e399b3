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


def case_what_a_tensor_went_into():
    steps, x = hidden(paddle.arange(4) - 3), hidden(paddle.tanh(floats(3, 2)))
    best = hidden(paddle.topk(floats(3), 1)[1])
    table = hidden(paddle.ones([2, 2]))
    row = table[0]
    row[0] = 5.0
    boxes = hidden([paddle.ones([2, 2])])
    boxes[0][:, 1] = 3.0
    return (steps - 2) // 2, x[best], table, boxes


class _Buckets(nn.Layer):
    def forward(self, offsets):
        return -offsets // 2


def case_the_input_of_a_layer_is_a_tensor():
    return hidden(_Buckets)()(paddle.arange(4))


def _halves(x):
    if x.shape[1] == 1:
        return x, x
    left = x[:, :1]
    return left, x[:, 1:]


def _clear_all(parts):
    for part in parts:
        _clear(part)


def _clear(part):
    part[0] = 0.0


def case_views_that_pass_through_functions():
    x, y, z = (paddle.ones([2, 2]) for _ in range(3))
    _clear_all(_halves(x))
    left, _ = _halves(y)
    y[0, 0] = 7.0
    column = z[:, 0]
    _clear_all([z])
    return x, left, column


class _Queue:
    def __init__(self):
        self.slots = paddle.zeros([2, 3])

    def oldest(self):
        return {"slot": self.slots[0]}

    def push(self, value):
        self.slots[1] = value

    def change(self, value):
        before = self.slots[1]
        self.push(value)
        return self.slots[1] - before


def case_a_field_that_others_write():
    queue = _Queue()
    oldest = queue.oldest()
    slots = queue.slots
    slots[0] = 4.0
    return oldest, queue.change(2.0)


class _Noisy(paddle.io.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return np.ones(3, "float32"), np.linspace(0, 1, 3), float(index) / 3


def case_float64_from_a_loader():
    loader, layer = (
        paddle.io.DataLoader(_Noisy(), batch_size=2),
        nn.Bilinear(3, 3, 1, nn.initializer.Constant()),
    )
    for x, noise, weight in loader():
        score = layer(paddle.tanh(x) + noise, x)
        return score, paddle.sum(x, 1) * weight


class _Centres(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("centres", floats(3, 2))

    def forward(self, features, labels):
        return [self.centres[labels[row]] - features.sum() for row in range(2)]


def case_a_buffer_that_labels_index():
    return hidden(_Centres)()(floats(2, 2), paddle.to_tensor([[0], [2]]))


def case_a_tensor_that_its_own_rows_index():
    order = paddle.to_tensor([[1], [0]])
    return [order[row] for row in order]


def _flipped(boxes, width):
    left = boxes[:, 0]
    boxes[:, 0] = width - boxes[:, 2]
    boxes[:, 2] = width - left
    return boxes


def _buckets(positions, size):
    offsets = positions[:, None] - positions[None, :]
    return offsets // size


def case_functions_that_only_slice_by_axes():
    return hidden(_flipped)(floats(2, 4).detach(), 10), hidden(_buckets)(paddle.arange(4), 2)


def _ignore_second(labels):
    labels[1] = -100


def case_labels_that_are_marked_where_they_lie():
    by_callee, by_row = paddle.zeros([3], "int64"), np.zeros([1, 3], "int64")
    _ignore_second(by_callee)
    by_row[0][1] = -100
    scores, flat = floats(3, 4), paddle.to_tensor(by_row).flatten()
    return nn.functional.cross_entropy(scores, by_callee).reshape([1]), nn.functional.cross_entropy(
        scores, flat
    ).mean().reshape([1])
