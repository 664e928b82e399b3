"""A builder has the name of a layer, which must not shift the names of parameters."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show


def fc(x, size):
    return layers.fc(x, size, param_attr=fluid.initializer.Constant(0.1))


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
hidden = fc(x, 3)
out = fc(hidden, 1)
loss = layers.mean(layers.square_error_cost(out, y))
fluid.optimizer.SGD(0.3).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
show("w", fluid.global_scope().find_var("fc_1.w_0").get_tensor())
