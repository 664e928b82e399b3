"""An explicit loop exports, and another function runs the export."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def train():
    x = fluid.data("x", [None, 4])
    y = fluid.data("y", [None, 1])
    hidden = layers.batch_norm(layers.fc(x, 3, param_attr=fixed("a", 4, 3)))
    out = layers.fc(hidden, 1, param_attr=fixed("b", 3, 1))
    chance = layers.sigmoid(out)
    loss = layers.mean(layers.square_error_cost(out, y))
    fluid.optimizer.SGD(layers.exponential_decay(0.1, 1, 0.9)).minimize(loss)
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    for feed in batches():
        (value,) = exe.run(feed=feed, fetch_list=[loss])
        print("OUT loss %.6f" % value)
        fluid.io.save_inference_model("exported", [x.name], [chance, hidden], exe)


def infer():
    exe = fluid.Executor(fluid.CPUPlace())
    with fluid.scope_guard(fluid.Scope()):
        program, names, targets = fluid.io.load_inference_model("exported", exe)
        show("chance", *exe.run(program, feed={names[0]: np.ones((3, 4), "float32")}, fetch_list=targets))


train()
infer()
