"""The script's own arrays of one entry are used as numbers, and a test of an open size serves both ways."""

import math

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed


def net(x):
    rows = layers.shape(x)[0] if x.shape[0] == -1 else x.shape[0]
    assert x.shape[1] > 0
    return layers.fc(layers.reshape(x, [rows, 4]), 1, param_attr=fixed("a", 4, 1))


def report(total):
    print("OUT total %d %.4f" % (total.size, total), math.exp(total / 9))


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
loss = layers.mean(layers.square_error_cost(net(x), y))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
total, history, labels = np.zeros(1), np.zeros(3), np.arange(3).reshape(3, 1)
for step, feed in enumerate(batches()):
    total += exe.run(feed=feed, fetch_list=[loss])[0]
    history[step] = total
    print("OUT step", int(labels[step]), float(np.sqrt(total)), float(labels.sum(axis=0)), float(history.sum()))
report(total)
