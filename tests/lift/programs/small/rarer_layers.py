"""A switch over layers, a look ahead, position codes, and a transposed convolution of volumes."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import sequences, show_all, started

rows, padded = fluid.data("rows", [None, 4], lod_level=1), fluid.data("padded", [None, 3, 4])
volume, way = fluid.data("volume", [None, 2, 2, 2, 2]), fluid.data("way", [1], "int32")
results = [layers.add_position_encoding(layers.row_conv(x, 1, act="tanh"), 0.5, 2.0) for x in (rows, padded)]
results.append(layers.conv3d_transpose(volume, 1, filter_size=3, stride=2, padding=1, act="tanh"))
results.append(layers.switch_case(way, {3: lambda: layers.fc(padded, 1), 1: lambda: layers.fc(padded * 2, 1)}))
exe, random = started(fluid.Executor(fluid.CPUPlace())), np.random.RandomState(0)
for index in 1, 3, 0:
    feed = {
        "rows": sequences(random.randn(5, 4).astype("float32"), [2, 3]),
        "padded": random.randn(2, 3, 4).astype("float32"),
        "volume": random.randn(1, 2, 2, 2, 2).astype("float32"),
        "way": np.array([index], "int32"),
    }
    show_all("result", *map(np.array, exe.run(feed=feed, fetch_list=results, return_numpy=False)))
