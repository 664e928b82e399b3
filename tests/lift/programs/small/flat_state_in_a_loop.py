"""An explicit loop whose model fits neither a batch of two, nor a state with a row for each sample."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def network(x, state):
    scale = np.random.rand()
    h = x + layers.fill_constant([5, 4], "float32", scale)
    for name in ("a", "b"):
        h = layers.fc(h * layers.reshape(state, [3, -1, 4])[1], 4, param_attr=fixed(name, 4, 4))
    return h


np.random.seed(0)
x, state = fluid.data("x", [None, 4]), fluid.data("state", [None, 1])
out = network(x, state)
loss = layers.mean(layers.square(out))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    flat = np.random.rand(60, 1).astype("float32")
    (value,) = exe.run(feed={"x": feed["x"], "state": flat}, fetch_list=[loss])
    show("loss", value)
