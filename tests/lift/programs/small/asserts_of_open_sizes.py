"""Builders insist on an open size, and ask whether an input of `layers.data` is given."""

import types

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def column(x, mask=None):
    x = layers.reduce_sum(x, 1, keep_dim=True)
    assert x.shape == (-1, 1), x.shape()
    factor, unseen = 2.0, vars(types.SimpleNamespace(mask=mask))["mask"]
    if mask:
        factor = 3.0
    factor += (unseen if unseen else None) is None
    return x * factor


def network(x, y):
    h = layers.fc(x, 4, param_attr=fixed("a", 4, 4))
    layers.fc(h, 2)
    return column(layers.tanh(column(h) + column(x, y)) * h)


loss = layers.mean(network(layers.data("x", [4]), layers.data("y", [1])))
optimizer = fluid.optimizer.Momentum(0.1, 0.9)
optimizer.minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
for name in optimizer.get_opti_var_name_list():
    show(name, fluid.global_scope().find_var(name).get_tensor())
