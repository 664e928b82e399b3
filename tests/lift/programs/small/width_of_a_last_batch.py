"""In an explicit loop, a last batch that is as large as a row is wide."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers


def network(x, axes):
    hidden = layers.fc(x, 3, param_attr=fluid.initializer.Constant(0.1)) * x
    centred = hidden - layers.reduce_mean(hidden, axes[0])
    return layers.mean(layers.square(centred - layers.reduce_sum(hidden, axes[1])))


def main():
    x = fluid.data("x", [None, 3])
    loss = network(x, list(range(2)))
    fluid.optimizer.SGD(0.1).minimize(loss)
    exe = fluid.Executor(fluid.CPUPlace())
    random = np.random.RandomState(0)
    exe.run(fluid.default_startup_program())
    for rows in 4, 3:
        (value,) = exe.run(feed={"x": random.randn(rows, 3).astype("float32")}, fetch_list=[loss])
        print("OUT loss", value[0])


main()
