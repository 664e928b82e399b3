"""Python's `sum` of a matrix and a row, on a batch that is as large as the row is wide."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import show


def network(x):
    return sum([x, layers.reduce_mean(x, 0), layers.reduce_sum(x, 1)])


result = network(fluid.data("x", [None, 3]))
exe, random = fluid.Executor(fluid.CPUPlace()), np.random.RandomState(0)
for rows in 3, 4, 3:
    feed = {"x": random.randn(rows, 3).astype("float32")}
    show("sum", *exe.run(fluid.default_main_program().clone(), feed, [result]))
