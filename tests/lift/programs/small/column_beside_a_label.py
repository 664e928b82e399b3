"""An input is certainly a batch, so an operator with it keeps the explicit loop."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers


def error(x, label):
    for width in 2, 1:
        x = layers.fc(x, width, param_attr=fluid.initializer.Constant(0.1))
    return layers.mean(layers.square(x - label))


def main():
    x, label = fluid.data("x", [None, 3]), fluid.data("label", [None])
    loss = error(x, label)
    fluid.optimizer.SGD(0.1).minimize(loss)
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    rows = np.arange(6, dtype="float32").reshape(2, 3)
    for _ in range(2):
        (value,) = exe.run(feed={"x": rows, "label": rows[:, 0]}, fetch_list=[loss])
        print("OUT loss", value[0])


main()
