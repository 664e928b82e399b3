"""On every batch, the builder finds what it has read as it was at first."""

import json

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def scaled(h, scales):
    return h * scales.pop()


def read_schedule():
    return {"steps": np.loadtxt("shifts.txt").tolist() * 3, "scale": lambda step: 0.5 * step}


class Gains:
    def __init__(self):
        self.gain = float(np.loadtxt("shifts.txt")[1])

    def halved(self):
        self.gain /= 2
        return self.gain


def network(x):
    gains = Gains()
    x = x * gains.halved() * gains.halved()
    schedule = read_schedule()
    x = x * schedule["scale"](schedule["steps"].pop())
    with open("settings.json") as file:
        settings = json.load(file)
    shifts = np.loadtxt("shifts.txt")
    shifts[0] += 1
    h = scaled(layers.fc(x, 4, param_attr=fixed("a", 4, 4)), settings["scales"])
    return layers.fc(h + float(shifts[0]), 1, param_attr=fixed("b", 4, 1))


np.savetxt("shifts.txt", [1, 2])
with open("settings.json", "w") as written:
    json.dump({"scales": [1, 2, 3, 4, 5, 6]}, written)
x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
loss = layers.mean(layers.square_error_cost(network(x), y))
fluid.optimizer.SGD(0.01).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
