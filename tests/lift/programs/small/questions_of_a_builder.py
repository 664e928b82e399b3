"""A builder asks for the mode and for a type, and copies a variable."""

import copy

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers


def network(x):
    hidden = layers.fc(x, 3, param_attr=fluid.initializer.Constant(0.1))
    if isinstance(hidden, (list, fluid.Variable)):
        hidden = hidden * copy.copy(hidden)
    if hidden.shape[1:] != [3]:  # It was a tuple, so this always held.
        hidden = hidden + 1
    if hidden.shape in [x.shape, hidden.shape] and x.shape[1:] in ((2,), (5,)):
        hidden = hidden * 2
    return layers.mean(hidden * (3 if fluid.in_dygraph_mode() else 2))


def main():
    x = fluid.data("x", [None, 2])
    loss = network(x)
    fluid.optimizer.SGD(0.5).minimize(loss)
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    for _ in range(2):
        (value,) = exe.run(feed={"x": np.array([[0, 1], [1, 2]], "float32")}, fetch_list=[loss])
        print("OUT loss", value[0])


main()
