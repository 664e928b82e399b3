"""A loop that is given as functions."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def net(x):
    def body(i, h):
        return [i + 1, layers.fc(h, 4, param_attr=fixed("a", 4, 4), act="tanh")]

    count = layers.fill_constant([1], "int64", 3)
    return layers.while_loop(lambda i, h: i < count, body, [layers.zeros([1], "int64"), x])[1]


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
out = net(x)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("out", *exe.run(feed=feed, fetch_list=[out]))
