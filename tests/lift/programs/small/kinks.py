"""Padded rows and zero biases put an activation's input exactly where its slope changes."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers


def network(x):
    first = layers.fc(x, 3, act="leaky_relu", param_attr=fluid.initializer.Constant(0.5))
    second = layers.leaky_relu(layers.fc(first, 3, param_attr=fluid.initializer.Constant(0.3)), 0.2)
    return layers.mean(second + layers.hard_shrink(second + 0.5, 0.5))


def main():
    x = fluid.data("x", [None, 2])
    loss = network(x)
    fluid.optimizer.SGD(0.5).minimize(loss)
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    for _ in range(3):
        (value,) = exe.run(feed={"x": np.array([[0, 0], [1, 2]], "float32")}, fetch_list=[loss])
        print("OUT loss", value[0])


main()
