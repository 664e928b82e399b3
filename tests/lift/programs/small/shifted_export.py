"""Paddle 3.3.1 drops a last `+ 1` from an export. A loaded export's results have their shapes."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import fixed, show


def net(x, i):
    hidden = layers.fc(x, 3, param_attr=fixed("a", 4, 3))
    best = layers.argmax(hidden, 1)
    return [hidden, hidden - 0.5, best, best + 1, i + 1, x + 2.0]


results = net(fluid.data("x", [None, 4]), fluid.data("i", [None, 1], "int64"))
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
feed = {"x": np.ones([2, 4], "float32"), "i": np.array([[3], [4]])}
fluid.io.save_inference_model("exported", ["x", "i"], results, exe)
program, _, targets = fluid.io.load_inference_model("exported", exe)
for result in exe.run(program, feed=feed, fetch_list=targets):
    show("result", result)
show("shapes", targets[0].shape, targets[-1].shape)
