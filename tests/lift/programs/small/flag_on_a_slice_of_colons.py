"""A slice of colons was the variable itself, so a flag on either name holds for every use of both."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def by_colons(hidden):
    early = hidden * hidden
    same = hidden[:, :]
    same.stop_gradient = True
    return early * same + hidden


def by_name(hidden):
    early = hidden * hidden
    same = hidden
    same.stop_gradient = True
    return early * same


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
first, second, third = (layers.fc(x, 1, param_attr=fixed(name, 4, 1)) for name in "abc")
loss = layers.mean(layers.square_error_cost(by_colons(first) + by_name(second) + third, y))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss, "a", "b"]))
