"""Results that had shape [1] until Paddle 2.4, where code can tell. Recorded on 2.4.2."""

import numpy as np
import paddle
import paddle.nn.functional as F
from given import floats, hidden, ints
from paddle import nn


def case_reductions_that_are_returned():
    x = paddle.tanh(floats(2, 3))
    return [
        [paddle.sum(x), paddle.mean(x), paddle.max(x), paddle.min(x), paddle.prod(x), paddle.amax(x)],
        [x.std(), x.var(), x.norm(), x.logsumexp(), x.median(), paddle.nanmean(x), paddle.dist(x, x * 2)],
        {"scaled": 2 * paddle.sqrt(x.square().sum()) + 1, "kept": x.sum(keepdim=True), "rows": x.sum(1)},
    ]


def case_methods_of_what_may_be_an_array():
    x, array = hidden(floats(2, 3)), np.ones([2, 3], "float32")
    return x.abs().sum(), array.sum(), paddle.exp(x) / x.sum()


def case_losses():
    scores, labels = floats(4, 3), ints(4, high=3)
    criterion, each = nn.CrossEntropyLoss(), nn.MSELoss(reduction="none")
    return (
        F.cross_entropy(scores, labels),
        F.l1_loss(scores, scores * 2, "sum"),
        F.kl_div(scores, scores.exp(), reduction=hidden("batchmean")),
        F.mse_loss(scores, scores * 2, reduction=hidden("none")),
        criterion(scores, labels),
        each(scores, scores * 2),
        paddle.metric.accuracy(scores, labels.reshape([4, 1])),
    )


def case_a_loss_read_as_a_vector():
    scores, labels = floats(4, 3), ints(4, high=3)
    loss = hidden({"criterion": nn.CrossEntropyLoss()}).get("criterion").forward(scores, labels)
    loss.backward()
    return loss.numpy()[0], scores.grad


def case_stacked_and_joined():
    x = paddle.tanh(floats(2, 3))
    means = []
    for row in range(2):
        means.append(x[row].mean())
    return (
        paddle.stack([x.max(), x.min()]),
        paddle.concat(means),
        paddle.stack([paddle.sum(x * k) for k in range(3)]),
        paddle.to_tensor([x.max(), x.min()]),
    )


def case_elements_and_sizes():
    x = paddle.tanh(floats(2, 3))
    sizes, row = paddle.shape(x), paddle.flatten(x)
    return (
        paddle.concat([sizes[1], sizes[0] * 2]).astype("int64"),
        paddle.stack([row[0], row[-1]]),
        paddle.stack([x[0, 1], x[1][2]]),
        [element.numpy() for element in row],
        paddle.to_tensor(0.5).shape,
        len(x.numel()),
    )


def case_computed_from_items_of_what_is_out_of_sight():
    angles = hidden(floats(2))
    entries = [paddle.cos(angles[0] / 2), -paddle.sin(angles[0] + angles[1]) * paddle.cos(angles[1])]
    return paddle.concat(entries), paddle.stack([angles[0] * 2, angles[1] * 2])


def case_an_index_keeps_its_meaning():
    x = paddle.tanh(floats(3, 4))
    best, chosen = paddle.argmax(x.sum(1)), paddle.to_tensor([2])
    return x[best], best.numpy()[0], paddle.gather(x, best), x[chosen]


def _named_losses(x):
    losses = {}
    losses["mean"] = paddle.mean(x)
    return losses


def case_results_of_a_private_function():
    return _named_losses(floats(2, 3))


def case_a_range_of_floats_held_integers():
    width = hidden(8)
    return paddle.arange(3, 9, 2.0), paddle.arange(width / 2), paddle.arange(2.0, dtype="float32")


def case_dot():
    x = floats(2, 3)
    return paddle.dot(x, x), paddle.dot(x[0], x[1])


def case_changed_defaults_and_places():
    x = floats(2, 3)
    layer = nn.CrossEntropyLoss(None, -100, "none", False, -1, True, "a_name")
    return paddle.nanmedian(x, 1), layer(x, ints(2, high=3))
