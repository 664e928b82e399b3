"""The graph kept a large array and a long list as they were when it was built."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show


def net(x, table, halved, factors):
    halved /= 2
    return x * factors[0] + layers.reduce_mean(layers.assign(table)) + layers.assign(halved[0, :4].copy())


table, halved, factors = np.ones((300, 300), "float32"), np.ones((300, 300), "float32"), [2.0] * 200
result = net(fluid.data("x", [None, 4]), table, halved, factors)
exe = fluid.Executor(fluid.CPUPlace())
for batch in batches():
    table.fill(5)
    factors.insert(0, 7.0)
    show("result", *exe.run(fluid.default_main_program().clone(), {"x": batch["x"]}, [result]))
