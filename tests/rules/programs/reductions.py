import numpy as np
import paddle.fluid as fluid
from given import floats, hidden, options, tensor
from paddle.fluid import layers


def case_over_all_axes():
    x = floats(2, 3, 4)
    return [
        layers.reduce_sum(x),
        layers.reduce_mean(x),
        layers.reduce_max(x),
        layers.reduce_min(x),
        layers.reduce_prod(x),
        layers.mean(x),
        layers.reduce_sum(x, []),
        layers.reduce_sum(x, [0, 2], keep_dim=True),
        layers.reduce_all(x > 0),
        layers.reduce_any(x > 0),
    ]


def case_over_some_axes():
    x, v = floats(2, 3, 4, batched=True), floats(5)
    return [
        layers.reduce_sum(x, 1, True),
        layers.reduce_mean(x, dim=[1, 2]),
        layers.reduce_max(x, -1),
        layers.reduce_min(v, 0),
        layers.reduce_sum(v, dim=hidden(-1)),
        layers.reduce_mean(v, dim=-1),
        layers.reduce_sum(layers.tanh(x), 1),
        layers.reduce_sum(hidden(x) * 2, 1),
        layers.reduce_all(x > 0, 2),
    ]


def case_integers():
    n = fluid.data("n", [3, 4], "int32")
    return (
        layers.reduce_sum(n),
        layers.reduce_sum(n - 9, 1),
        layers.reduce_mean(n - 9),
        layers.reduce_mean(n, 1),
    )


def case_scalars_join():
    x = floats(2, 3)
    a, b = layers.reduce_sum(x), layers.mean(x)
    return layers.concat([a, b]), layers.stack([a, b]), a * b, x - layers.reduce_mean(x)


def case_positions():
    x = floats(3, 4)
    return (
        layers.argmax(x),
        layers.argmin(x),
        layers.argmax(x, -1),
        layers.argmin(x, axis=1),
    )


def case_cumsum():
    counts = fluid.data("counts", [None, 3], "int32")
    x = floats(3, 4)
    return [
        layers.cumsum(x),
        layers.cumsum(x, axis=0),
        layers.cumsum(x, exclusive=True),
        layers.cumsum(counts, exclusive=True),
        layers.cumsum(tensor([0.5, -1e9], batched=True), exclusive=True),
        layers.cumsum(x, axis=0, reverse=True),
        layers.cumsum(x, axis=1, exclusive=True, reverse=True),
    ]


def case_sorting():
    x = floats(3, 5)
    _, indices = layers.topk(x, 2)
    return indices, layers.topk(x, k=3), layers.argsort(x), layers.argsort(x, 0, True), x * 2


def case_checks_for_special_values():
    x, y = tensor([1.0, np.inf]), tensor([np.nan, 1.0])
    return [[layers.isfinite(v), layers.has_nan(v), layers.has_inf(v)] for v in (x, y, floats(2))]


def case_norms_of_a_declared_matrix():
    x = fluid.data("x", [None, 3])
    small = x * 1e-6
    return layers.l2_normalize(x, 1), 1.0 / layers.l2_normalize(small, axis=0, epsilon=1e-10)


def case_norms():
    x, small = floats(3, 2, 2), floats(2, 3, low=0, high=1e-6)
    return [
        layers.l2_normalize(x, 1),
        layers.l2_normalize(small, -1, 1e-4),
        layers.l2_normalize(floats(4), 1),
        layers.cos_sim(x, floats(3, 2, 2)),
        layers.cos_sim(floats(3, 4), floats(1, 4)),
    ]


def case_cosine_of_a_row_of_zeros():
    x, y = tensor([[0.0, 0.0], [1.0, 2.0], [3.0, -1.0]]), tensor([[1.0, 3.0], [0.0, 0.0], [2.0, 1.0]])
    return layers.cos_sim(x, y), layers.cos_sim(x, tensor([[0.0, 0.0]])), layers.cos_sim(y, x * 2e-5)


def case_sum_of_picked_rows():
    x, scores = floats(3, 4, batched=True), tensor([0.1, 0.2, 0.7], batched=True)
    rows = layers.gather_nd(x, layers.where(scores > 0.15))
    return layers.reduce_sum(rows), layers.reduce_sum(rows, dim=1)


@options(gradients=False)
def case_sum_of_no_rows():
    x, scores = floats(3, 4, batched=True), tensor([0.1, 0.2, 0.7], batched=True)
    rows = layers.gather_nd(x, layers.where(scores > 0.9))
    return layers.reduce_sum(rows), layers.reduce_sum(layers.square(rows))


def case_other_reductions_of_picked_rows():
    x, scores = floats(3, 4, batched=True), tensor([0.1, 0.2, 0.7], batched=True)
    rows = layers.gather_nd(x, layers.where(scores > 0.15))
    places = layers.where(scores > 0.15)
    along = layers.reduce_mean(rows, dim=1), layers.reduce_min(rows, dim=0), layers.reduce_prod(rows, dim=1)
    return (
        layers.mean(rows),
        layers.reduce_max(rows),
        layers.reduce_min(places),
        layers.reduce_max(places),
        *along,
    )


@options(gradients=False)
def case_other_reductions_of_no_rows():
    x, scores = floats(3, 4, batched=True), tensor([0.1, 0.2, 0.7], batched=True)
    rows = layers.gather_nd(x, layers.where(scores > 0.9))
    return layers.mean(rows), layers.reduce_mean(rows, 0), layers.reduce_max(rows), layers.reduce_min(rows)


def case_sum_keeps_a_hidden_type():
    counts = hidden(tensor([[1, 2], [3, 4]], "int32"))
    return layers.reduce_sum(counts, 0), layers.reduce_sum(hidden(counts) + 1)


def case_sum_of_the_largest_when_none_is_asked_for():
    x = floats(5)
    count = layers.cast(layers.reduce_sum(x * 0), "int32")
    return [layers.reduce_sum(layers.topk(x, k)[0]) + layers.reduce_sum(x) for k in (count, count + 2)]


def case_sum_of_no_gathered_rows():
    scores, rows = floats(4), floats(4, 3)
    none = layers.where(scores > 100)
    return [layers.reduce_sum(layers.gather(x, none)) + layers.reduce_sum(x) for x in (scores, rows)]
