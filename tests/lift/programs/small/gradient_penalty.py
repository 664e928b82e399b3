"""The loss depends on a gradient with respect to something that is made of inputs."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
mixed = x * 0.5
out = layers.fc(layers.fc(mixed, 3, param_attr=fixed("a", 4, 3), act="relu"), 1, param_attr=fixed("b", 3, 1))
slope = fluid.gradients(out, mixed, no_grad_set=["a", "b"])[0]
loss = layers.mean(layers.square_error_cost(out, y)) + layers.mean(layers.square(slope))
fluid.optimizer.SGD(0.3).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
