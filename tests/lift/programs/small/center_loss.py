"""A helper that writes to its own parameter, in a test clone too."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1], "int64")
hidden = layers.fc(x, 4, param_attr=fixed("a", 4, 4))
loss = layers.mean(layers.center_loss(hidden, y, 4, 0.3, fixed("h", 4, 4)))
early = fluid.default_main_program().clone(for_test=True)
fluid.optimizer.SGD(0.5).minimize(loss)
late = fluid.default_main_program().clone(for_test=True)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    for program in (fluid.default_main_program(), early, late):
        show("loss", *exe.run(program, {"x": feed["x"], "y": (feed["y"] > 0).astype("int64")}, [loss]))
show("a", fluid.global_scope().find_var("a").get_tensor())
