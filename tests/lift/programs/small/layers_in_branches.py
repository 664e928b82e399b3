"""Each branch has an unnamed layer, and Adam goes on moving the one that is not taken."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show


def net(x):
    out = layers.cond(
        layers.mean(x) > 0,
        lambda: layers.fc(x, 1, param_attr=fluid.initializer.Constant(0.1)),
        lambda: layers.fc(x, 1, param_attr=fluid.initializer.Constant(0.3)),
    )
    return layers.fc(out, 1, param_attr=fluid.initializer.Constant(0.7))


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
loss = layers.mean(layers.square_error_cost(net(x), y))
fluid.optimizer.Adam(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches(6):
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
