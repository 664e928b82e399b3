"""Equal rows have equal cosines, and each that ties for a maximum gets the whole gradient."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import show, started

x, y = fluid.data("x", [None, 10]), fluid.data("y", [None, 10])
cosines = layers.cos_sim(x, y * layers.create_parameter([10], "float32"))
loss = layers.mean(layers.reduce_max(layers.reshape(cosines, [-1, 3]), 1))
fluid.optimizer.SGD(1.0).minimize(loss)
exe = started(fluid.Executor(fluid.CPUPlace()))
rows = np.random.RandomState(0).randn(20, 2, 3, 10).astype("float32").repeat(3, 2)
for left, right in rows:
    show("loss", *exe.run(feed={"x": left, "y": right}, fetch_list=[loss]))
