"""An open size stays -1 on its way through a dict, a list, a comprehension, an `or` and a keyword."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def divided(x, *, by):
    return x / by


def net(x):
    hidden = layers.fc(x, 4, param_attr=fixed("a", 4, 4))
    total = layers.reduce_sum(hidden)
    table, later, listed = {"rows": hidden.shape[0]}, {}, []
    later["rows"] = hidden.shape[0]
    listed.append(hidden.shape[0])
    return [
        total / table["rows"],
        total / later["rows"],
        total / listed[0],
        total / float(np.prod([int(size) for size in hidden.shape])),
        total / (hidden.shape[0] or 1),
        total / min(*hidden.shape),
        divided(total, by=hidden.shape[0]),
    ]


results = net(fluid.data("x", [None, 4]))
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for result in exe.run(feed={"x": next(batches())["x"]}, fetch_list=results):
    show("result", result)
