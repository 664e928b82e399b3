"""The graph could not work out the -1 of a reshape beside an open size, although it never varies."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def net(x):
    hidden = layers.fc(x, 12, param_attr=fixed("a", 4, 12))
    lost = layers.reshape(hidden, [0, 2, -1])
    turned = layers.transpose(layers.tanh(lost), [0, 2, 1])
    found = layers.reshape(lost, [0, 12]) + hidden
    weights = layers.reshape(layers.ones([2, 6], "float32"), [4, -1])
    given = layers.reshape(weights, [4, layers.shape(weights)[1], 1])
    return [
        lost / lost.shape[2] / lost.shape[1],
        turned * turned.shape[1] + turned.shape[2],
        found / found.shape[1],
        weights / weights.shape[1],
        given / given.shape[1] / given.shape[2],
    ]


results = net(fluid.data("x", [None, 4]))
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for result in exe.run(feed={"x": next(batches())["x"]}, fetch_list=results):
    show("result", result.shape, result)
