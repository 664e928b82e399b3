"""A size that the graph left open is -1 in arithmetic, in a slice and in a count, on whichever axis it is."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import fixed, show


def mean_over(x, count):
    return layers.reduce_sum(x) / count


def doubled(x):
    return x * (2 if x.shape[0] == -1 else 3)


def net(x):
    hidden = layers.fc(x, 4, num_flatten_dims=2, param_attr=fixed("a", 3, 4))
    rows, steps, width = hidden.shape
    turned = layers.transpose(hidden, [2, 1, 0])
    total = hidden
    for _ in range(x.shape[0]):
        total = total + hidden
    return hidden, [
        mean_over(hidden, rows),
        layers.scale(hidden, scale=float(rows * steps * width)),
        turned * turned.shape[0] + turned.shape[2],
        layers.slice(hidden, [1], [0], [hidden.shape[1]]),
        hidden * (2 if hidden.shape[1] > 3 else 3),
        turned * (2 if turned.shape[2] == 5 else 3),
        total,
    ]


x = fluid.data("x", [None, None, 3])
hidden, results = net(x)
flat = layers.reshape(hidden, [-1, 4])
print("OUT shapes", hidden.shape, flat.shape)
if flat.shape[0] == -1:
    results.append(layers.reshape(flat * 2, flat.shape))
results.append(doubled(flat))
fluid.optimizer.SGD(0.1).minimize(results[0])
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for shape in (2, 32, 3), (5, 4, 3):
    feed = {"x": np.random.RandomState(0).randn(*shape).astype("float32")}
    for result in exe.run(feed=feed, fetch_list=results):
        show("result", result.shape, result)
