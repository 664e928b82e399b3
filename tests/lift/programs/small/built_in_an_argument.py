"""A builder that draws numbers and tests for an open size is called in an argument of the driver."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def network(x):
    scale = np.random.rand()
    h = layers.fc(x, 4, param_attr=fixed("a", 4, 4))
    assert h.shape[0] == -1
    return h * scale


def evaluate(out):
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    for feed in batches():
        show("out", *exe.run(feed={"x": feed["x"]}, fetch_list=[out]))


np.random.seed(0)
evaluate(network(fluid.data("x", [None, 4])))
show("next", np.random.rand())
