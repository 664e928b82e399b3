"""A gate far beyond the point where its sigmoid is cut off still passes a small gradient."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import fixed, sequences, show

x = fluid.data("x", [None, 12], lod_level=1)
hidden, _ = layers.dynamic_lstm(x, 12, param_attr=fixed("w", 3, 12), bias_attr=fixed("b", 1, 21))
fluid.optimizer.SGD(0.1).minimize(layers.reduce_sum(hidden))
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
(slopes,) = exe.run(feed={"x": sequences(np.full([4, 12], 50, "float32"), [4])}, fetch_list=["b@GRAD"])
show("slopes", np.round(1e5 * slopes[0, 9:12], 1))
masked = sequences(np.array([[1, 1, 1, -np.inf, 1, 1, np.inf, 1, 1, 1, 1, 1]] * 2, "float32"), [2])
show("masked", np.array(exe.run(feed={"x": masked}, fetch_list=[hidden], return_numpy=False)[0]))
