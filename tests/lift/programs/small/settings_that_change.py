"""A graph keeps the settings that it was built with, wherever a builder has read them."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

width, table = 2.0, {"shift": 1.0}


class Config:
    scale = 2.0


def net(x, offsets):
    hidden = layers.fc(x, 2, param_attr=fixed("a", 4, 2)) + layers.assign(offsets)
    return (hidden * Config.scale + table["shift"]) / width + Config.extra * table["extra"]


def decay(config):
    global width
    config.scale, width = config.scale / 2, width + 1
    table["shift"] += 1


def main():
    x, offsets = fluid.data("x", [None, 4]), np.ones(2, "float32")
    extra = layers.fc(x, 2, param_attr=fixed("b", 4, 2))
    Config.extra, table["extra"] = layers.tanh(extra), extra
    print("Half is built.")
    loss = layers.mean(layers.square(net(x, offsets)))
    fluid.optimizer.SGD(0.01).minimize(loss)
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    for batch in batches():
        decay(Config)
        offsets[:] = 7
        show("loss", *exe.run(feed={"x": batch["x"]}, fetch_list=[loss]))


main()
