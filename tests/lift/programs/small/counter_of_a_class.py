"""Layers that take their numbers from a counter keep them on every batch."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


class Dense:
    count = 0

    def __init__(self, width):
        Dense.count += 1
        self.number, self.width = Dense.count, width

    def __call__(self, value):
        weight = fixed("dense%d" % self.number, value.shape[1], self.width)
        return layers.fc(value, self.width, param_attr=weight)


def network(x):
    return Dense(1)(Dense(3)(x))


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
loss = layers.mean(layers.square_error_cost(network(x), y))
fluid.optimizer.SGD(0.3).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
