"""A builder tells variables apart by their names."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def network(x):
    hidden, distinct = layers.fc(x, 4, param_attr=fixed("a", 4, 4)), {}
    for value in (hidden, x, hidden):
        distinct[value.name] = value
    return layers.mean(layers.square(layers.sums(list(distinct.values()))))


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
loss = network(x) + layers.mean(y)
fluid.optimizer.SGD(0.3).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss.name]))
