"""The slopes at a bound of `clip`, between equal operands, and of losses at a logit of zero."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [4])
x.stop_gradient = y.stop_gradient = False
label, count = fluid.data("label", [None, 1], "int32"), fluid.data("count", [1], "int32")
results = [
    layers.clip(x, 0.0, 1.0) + y,
    layers.elementwise_max(x, y),
    layers.elementwise_min(x, y),
    layers.sigmoid_focal_loss(x, label, count) + y,
]
exe = fluid.Executor(fluid.CPUPlace())
feed = {"x": np.float32([[-1, 0, 1, 0.5], [0, 0, 2, 1]]), "y": np.float32([0, 0, 1, 0])}
feed.update(label=np.int32([[2], [1]]), count=np.int32([2]))
total = layers.reduce_sum(results[0] + 3 * results[1] + 7 * results[2] + 20 * results[3])
show("slopes", *exe.run(feed=feed, fetch_list=fluid.gradients(total, [x, y])))
