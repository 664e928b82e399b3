"""A builder lists the names of results in a global, and `minimize` stops their gradients."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

stopped = []


def create_loss(x, y):
    target = layers.tanh(y)
    stopped.append(target.name)
    hidden = layers.fc(x, 3, param_attr=fixed("a", 4, 3))
    stopped.append(hidden.name)
    return layers.mean(layers.square_error_cost(layers.fc(hidden, 1, param_attr=fixed("b", 3, 1)), target))


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
loss = create_loss(x, y)
fluid.optimizer.SGD(0.3).minimize(loss, no_grad_set=stopped + [y.name])
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]), len(stopped))
