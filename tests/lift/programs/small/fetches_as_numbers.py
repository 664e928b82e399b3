"""Fetched arrays of one entry are used as numbers, also after NumPy has copied them."""

import math

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
hidden = layers.fc(x, 3, param_attr=fixed("a", 4, 3), act="tanh")
out = layers.fc(hidden, 1, param_attr=fixed("b", 3, 1))
loss = layers.mean(layers.square_error_cost(out, y))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
history, seen = np.zeros(3), []
for step, feed in enumerate(batches()):
    (value,) = exe.run(feed=feed, fetch_list=[loss])
    seen.append(value)
    print(
        "OUT a",
        float(np.sqrt(value)),
        float(np.asarray(value)),
        "%f" % np.mean(seen, axis=0),
        math.exp(value),
    )
    (raw,) = exe.run(feed=feed, fetch_list=[loss], return_numpy=False)
    print("OUT b %f" % np.array(raw), float(np.array(value, dtype="float64")))
    history[step] = value
show("a", fluid.global_scope().find_var("a").get_tensor())
