"""The section that is exported also holds the schedule."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def build():
    x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
    out = layers.fc(x, 1, param_attr=fixed("a", 4, 1))
    loss = layers.mean(layers.square_error_cost(out, y))
    fluid.optimizer.SGD(layers.exponential_decay(0.1, 1, 0.5)).minimize(loss)
    return out, loss


out, loss = build()
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
fluid.io.save_inference_model("exported", ["x"], [out], exe)
program, names, targets = fluid.io.load_inference_model("exported", exe)
show("out", *exe.run(program, feed={names[0]: feed["x"]}, fetch_list=targets))
