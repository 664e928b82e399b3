"""Two builders reach their layers only through `getattr`."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show, started


def activated(x, name):
    return getattr(layers, name)(x)


def projected(x, kind):
    return getattr(layers, kind)(x, 3)


hidden = activated(layers.fc(fluid.data("x", [None, 4]), 4), "tanh")
hidden = projected(hidden, "fc")
hidden = activated(hidden, "square")
loss = layers.mean(hidden)
test = fluid.default_main_program().clone(for_test=True)
fluid.optimizer.SGD(0.1).minimize(loss)
exe = started(fluid.Executor(fluid.CPUPlace()))


def step(program, batch):
    show("loss", *exe.run(program, feed={"x": batch["x"]}, fetch_list=[loss]))


for batch in batches():
    step(None, batch)
    step(test, batch)
