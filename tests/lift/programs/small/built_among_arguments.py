"""A graph is built in the very call that runs it, and in the header of a loop."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def net(x):
    return layers.fc(x, 2, param_attr=fixed("a", 4, 2))


def train(loss, fetches):
    fluid.optimizer.SGD(0.1).minimize(loss)
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    for batch in batches():
        feed = {"x": batch["x"]}
        show("step", *exe.run(feed=feed, fetch_list=[loss, layers.scale(loss, 2.0), *fetches]))


x = fluid.data("x", [None, 4])
halves = []
for half in layers.split(layers.fc(x, 2, param_attr=fixed("b", 4, 2)), 2, dim=1):
    halves.append(half)
train(layers.mean(layers.square(net(x) - halves[0])) / 2, fetches=[layers.tanh(h)[:, 0] for h in halves])
