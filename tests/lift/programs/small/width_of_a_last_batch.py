"""Batches that are as large as a row is wide, beside operands that are batches and others that are not."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers


def network(x, axes):
    hidden = layers.fc(x, 3, param_attr=fluid.initializer.Constant(0.1)) * x
    means = layers.reduce_mean(hidden, axes[0])
    outer = layers.reduce_sum(hidden, axes[1], keep_dim=True) * means
    square = layers.matmul(hidden, x, transpose_x=True) - means
    centred = hidden - means - layers.reduce_sum(hidden, axes[1])
    return layers.mean(layers.square(centred)) + layers.mean(outer) + layers.mean(layers.square(square))


def main():
    x = fluid.data("x", [None, 3])
    loss = network(x, list(range(2)))
    fluid.optimizer.SGD(0.1).minimize(loss)
    exe = fluid.Executor(fluid.CPUPlace())
    random = np.random.RandomState(0)
    exe.run(fluid.default_startup_program())
    for rows in 3, 4:
        (value,) = exe.run(feed={"x": random.randn(rows, 3).astype("float32")}, fetch_list=[loss])
        print("OUT loss", value[0])


main()
