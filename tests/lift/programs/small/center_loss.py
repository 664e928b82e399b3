"""A helper that writes to its own parameter."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1], "int64")
hidden = layers.fc(x, 4, param_attr=fixed("a", 4, 4))
loss = layers.mean(layers.center_loss(hidden, y, 4, 0.3, fixed("h", 4, 4)))
fluid.optimizer.SGD(0.5).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed={"x": feed["x"], "y": (feed["y"] > 0).astype("int64")}, fetch_list=[loss]))
show("a", fluid.global_scope().find_var("a").get_tensor())
