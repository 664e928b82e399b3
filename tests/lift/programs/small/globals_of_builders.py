"""A builder sets a global for its helpers, and the script changes a global array and a list after the build."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show

factor = 2.0
table, shifts = np.ones((3, 3), "float32"), [1.0]


def scaled(x):
    return x * factor + shifts[-1] + layers.reduce_mean(layers.assign(table))


def network(x):
    global factor
    x = scaled(x)
    factor = 0.25
    return scaled(x)


result = network(fluid.data("x", [None, 4]))
exe = fluid.Executor(fluid.CPUPlace())
for batch in batches():
    table.fill(5)
    shifts.append(7.0)
    show("result", *exe.run(feed={"x": batch["x"]}, fetch_list=[result]))
