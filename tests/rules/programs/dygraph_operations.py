"""Operations that 1.8.5 computed otherwise in dygraph than in a graph."""

import numpy as np
from given import floats, hidden, options, tensor
from paddle.fluid import dygraph, initializer, layers


def case_only_argsort_passes_gradients():
    with dygraph.guard():
        x = floats(2, 4)
        largest, ordered = layers.topk(x, 2)[0], layers.argsort(x)[0]
        (layers.reduce_sum(largest) + layers.reduce_sum(ordered * ordered)).backward()
        return x.gradient()


def case_scale_ignores_its_activation():
    with dygraph.guard():
        return layers.scale(floats(6), 2.0, act="relu")


def case_sizes_are_int32():
    with dygraph.guard():
        return layers.shape(floats(2, 3))


def case_integers_divide():
    with dygraph.guard():
        return layers.elementwise_div(layers.cast(tensor([-7, 7]), "int64"), tensor([2, 2]))


@options(random=True)
def case_truncated_normal_stays_within_two_deviations():
    with dygraph.guard():
        return dygraph.Linear(200, 200, initializer.TruncatedNormal(0.5, 0.02)).weight


class Scorer(dygraph.Layer):
    def __init__(this):
        super().__init__()
        this.linear = dygraph.Linear(3, 2, param_attr=initializer.Constant(0.5))

    def forward(this, x):
        return this.linear(x)


def case_one_element_keeps_its_shape():
    with dygraph.guard():
        return Scorer()(floats(2, 3))[0][1], floats(2, 3)[1, 0].numpy()[0]


def case_integers_keep_their_type():
    with dygraph.guard():
        ids = tensor([7, -7, 3], "int32")
        return layers.cumsum(ids), layers.elementwise_div(hidden(ids), hidden(ids * ids - 47))


class Meter:
    def __init__(self):
        self.total = 0

    def add(self, value):
        self.total += value


def case_fetched_arrays_are_numbers():
    with dygraph.guard():
        meter, table, history = Meter(), np.zeros(2), []
        for step in range(2):
            loss = layers.mean(floats(3))
            table[step] = loss.numpy()
            meter.add(loss.numpy())
            history.append(loss.numpy())
        return table, float(history[-1]), float("%.3f" % (sum(history) / 2)), int(meter.total * 100)


def case_a_remainder_passes_no_gradient():
    with dygraph.guard():
        x = layers.cast(floats(4), "float32")
        layers.reduce_sum(x % 0.7 + layers.elementwise_mod(x, x * x + 1) + x).backward()
        return x.gradient()


def case_only_one_part_of_an_unstacked_tensor_is_used():
    with dygraph.guard():
        x = floats(2, 3)
        parts = layers.unstack(layers.tanh(x), axis=1)
        layers.reduce_sum(parts[1]).backward()
        return parts, x.gradient()


def case_ranked_pair_of_equal_scores():
    with dygraph.guard():
        x = floats(3, 1)
        layers.reduce_sum(layers.rank_loss(layers.ones_like(x), x, x.detach())).backward()
        return x.gradient()


def case_logit_of_exactly_zero():
    with dygraph.guard():
        x = floats(2, 3)
        logits = x - x.detach()
        layers.reduce_sum(layers.sigmoid_cross_entropy_with_logits(logits, layers.ones_like(x))).backward()
        return x.gradient()
