"""`layers.data` took a feed of any size, and windows and shapes went by the declared one."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import fixed, show

image = layers.data("image", [1, 4, 4])
maps = layers.conv2d(image, 2, 3, padding=1, param_attr=fixed("filter", 2, 1, 3, 3))
pooled = layers.pool2d(maps, maps.shape[2:], "avg")
larger = layers.resize_nearest(maps, [2 * maps.shape[2], maps.shape[3]])
framed = layers.pad2d(maps, [maps.shape[2] // 2, 0, 0, 0])
flat = layers.reshape(maps, [-1, maps.shape[2] * maps.shape[3]])
tiled = layers.expand(pooled, [1, 1, maps.shape[2], 1])
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for side in 4, 8:
    pixels = np.random.RandomState(0).randn(2, 1, side, side).astype("float32")
    for result in exe.run(feed={"image": pixels}, fetch_list=[pooled, larger, framed, flat, tiled]):
        show("result", result.shape, result)
