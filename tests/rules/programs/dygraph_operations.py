"""Operations that 1.8.5 computed otherwise in dygraph than in a graph."""

from given import floats, options, tensor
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
