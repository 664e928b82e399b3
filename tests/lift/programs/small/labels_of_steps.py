"""The labels have a row for each step of each sample."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
out = layers.fc(layers.reshape(x, [-1, 1]), 1, param_attr=fixed("a", 1, 1))
loss = layers.mean(layers.concat([out, y], 1))
fluid.optimizer.SGD(0.3).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed={"x": feed["x"], "y": feed["x"].reshape(-1, 1)}, fetch_list=[loss]))
show("a", fluid.global_scope().find_var("a").get_tensor())
