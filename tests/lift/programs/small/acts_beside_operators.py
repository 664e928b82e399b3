"""A function that logs or draws, and computes only with operators, still computes on every batch."""

import logging
import random

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def doubled(value):
    logging.info("doubling")
    return value * 2


def jittered(value):
    return value * random.choice([0.5, 1.5, 2.5]) + float(generator.triangular(0, 1, 2))


def network(x):
    return jittered(doubled(layers.fc(x, 1, param_attr=fixed("a", 4, 1))))


random.seed(3)
generator = np.random.RandomState(3)
x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
loss = layers.mean(layers.square_error_cost(network(x), y))
fluid.optimizer.SGD(0.01).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches(5):
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
