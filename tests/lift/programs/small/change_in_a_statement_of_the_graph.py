"""A statement of the graph has a function change a setting, which must not add up over the steps."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers


def doubled(options):
    options["scale"] = options["scale"] * 2
    return options["scale"]


def main():
    options = {"scale": 1.5}
    x = fluid.data("x", [None, 3])
    hidden = layers.fc(x, 3, param_attr=fluid.initializer.Constant(0.1))
    loss = layers.mean(layers.tanh(hidden) * doubled(options))
    fluid.optimizer.SGD(0.1).minimize(loss)
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    for _ in range(3):
        (value,) = exe.run(feed={"x": np.ones((2, 3), "float32")}, fetch_list=[loss])
        print("OUT loss", value[0])


main()
