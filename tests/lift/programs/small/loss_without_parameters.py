"""The loss leaves the layer out, so the graph ran and trained nothing."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def net(x, y):
    hidden = layers.fc(x, 4, param_attr=fixed("a", 4, 4))
    loss = layers.mean(layers.square(x)) + layers.mean(y)
    fluid.optimizer.SGD(0.1).minimize(loss)
    return hidden, loss


results = net(fluid.data("x", [None, 4]), fluid.data("y", [None, 1]))
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for batch in batches():
    show("results", *exe.run(feed=batch, fetch_list=results))
