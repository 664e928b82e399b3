"""An operator cast its right operand to the type of the left one. Paddle 3 refuses two kinds of number."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def net(x, ids):
    hidden, narrow = layers.fc(x, 1, param_attr=fixed("a", 4, 1)), layers.cast(ids, "int32")
    total = hidden * 2
    total += ids
    return [
        hidden * ids,
        ids * hidden,
        narrow + ids,
        ids - narrow,
        layers.relu(hidden) / ids,
        layers.reduce_sum(hidden) / layers.shape(x)[0],
        ids + layers.shape(x)[0],
        hidden * (ids > narrow - 1),
        layers.cast(hidden < ids, "int32"),
        layers.cast(narrow == ids, "int32"),
        total,
        (1 - hidden * hidden) * ids * ids,
        layers.reduce_sum(hidden, 1) + layers.reduce_sum(ids, 1),
    ]


results = net(fluid.data("x", [None, 4]), fluid.data("ids", [None, 1], "int64"))
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
feed = {"x": next(batches())["x"] * 5, "ids": np.arange(1, 6).reshape(5, 1)}
for result in exe.run(feed=feed, fetch_list=results):
    show("result", result.itemsize, result)
