"""No usual size fits: the states come flat, and the length of the steps is written into the network."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def network(x, states, steps, mask):
    parts = [x, layers.reduce_sum(layers.reshape(steps * mask, [0, 7, 3]), 1)]
    for state, width in zip(states, (5, 9)):
        parts.append(layers.reshape(state, [3, -1, width])[1])
    return layers.fc(layers.concat(parts, 1), 1, param_attr=fixed("a", 21, 1))


x = fluid.data("x", [None, 4])
states = [fluid.data(name, [None, 1]) for name in ("hidden", "cell")]
steps, mask = fluid.data("steps", [None, None, 3]), fluid.data("mask", [None, None, 1])
loss = layers.mean(layers.square(network(x, states, steps, mask)))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
random = np.random.RandomState(1)
shapes = {"hidden": (75, 1), "cell": (135, 1), "steps": (5, 7, 3), "mask": (5, 7, 1)}
for feed in batches():
    others = {name: random.rand(*shape).astype("float32") for name, shape in shapes.items()}
    show("loss", *exe.run(feed=dict(others, x=feed["x"]), fetch_list=[loss.name]))
show("a", fluid.global_scope().find_var("a").get_tensor())
