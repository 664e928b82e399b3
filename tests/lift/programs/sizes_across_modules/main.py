"""An open size stays -1 in a field, in `*args` and `**kwargs`, and through a generator or a lambda."""

import numpy as np
import paddle.fluid as fluid
import shares
from paddle.fluid import layers


def sizes(x):
    yield x.shape[0]


def net(x):
    hidden = layers.fc(x, 4, param_attr=fluid.initializer.Constant(0.5))
    total, box = layers.reduce_sum(hidden), shares.Box()
    box.rows = hidden.shape[0]
    actions = [lambda count: total / count]
    return [
        shares.of_box(total, box),
        shares.of_first(total, hidden.shape[0]),
        shares.of_named(total, rows=hidden.shape[0]),
        shares.of_rows(total, *hidden.shape),
        shares.of_rows(total, **{"count": hidden.shape[0], "width": 4}),
        *[total / size for size in sizes(hidden)],
        actions[0](hidden.shape[0]),
    ]


results = net(fluid.data("x", [None, 4]))
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for result in exe.run(feed={"x": np.ones((5, 4), "float32")}, fetch_list=results):
    print("OUT result", result[0])
