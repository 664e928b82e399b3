"""Batches on which the number of rows does not show whose lengths a tensor has, and padding beside inf."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import sequences, show_all, started

x, y = (fluid.data(name, [None, 1], lod_level=1) for name in "xy")
results = [layers.tanh(x), layers.tanh(y), layers.tanh(layers.sequence_pool(x, "sum"))]
results.append(layers.sequence_pool(layers.sequence_expand(x, y), "sum"))
results.append(layers.exp(layers.sequence_pool(y, "sum")))
exe = started(fluid.Executor(fluid.CPUPlace()))
for own, others in ([1, 3], [2, 2]), ([1, 1], [3, 2]):
    rows = [np.arange(sum(lengths), dtype="float32")[:, None] / 4 for lengths in (own, others)]
    rows[1][0] = -np.inf
    feed = {"x": sequences(rows[0], own), "y": sequences(rows[1], others)}
    show_all("result", *exe.run(feed=feed, fetch_list=results, return_numpy=False))
