"""Images of any size, with a target for each level of a feature pyramid."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import show, started

image = fluid.data("image", [None, 1, None, None])
targets = [fluid.data("target%d" % level, [None, None, None, 1]) for level in range(2)]
fine = layers.conv2d(image, 1, 8, stride=8)
coarse = layers.conv2d(fine, 1, 2, stride=2)
maps = [fine + layers.resize_nearest(coarse, scale=2), coarse]
found, wanted = (layers.concat([layers.reshape(m, [-1, 1]) for m in side]) for side in (maps, targets))
loss = layers.mean(layers.square_error_cost(found, wanted))
fluid.optimizer.SGD(0.001).minimize(loss)
exe, random = started(fluid.Executor(fluid.CPUPlace())), np.random.RandomState(0)
for side in 1, 3:
    shapes = {"image": (2, 1, 16 * side, 16), "target0": (2, 2 * side, 2, 1), "target1": (2, side, 1, 1)}
    feed = {name: random.randn(*shape).astype("float32") for name, shape in shapes.items()}
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
