"""A variable that is assigned to keeps its own `stop_gradient`, which a constant has and a result has not."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def slots():
    return {"last": layers.zeros([5, 4], "float32")}


def net(x):
    a, b, c, d, e, f = (layers.fc(x, 4, param_attr=fixed(name, 4, 4)) for name in "abcdef")
    constant, kept, result = layers.fill_constant([5, 4], "float32", 1.0), slots(), layers.scale(x, 2.0)
    cleared, empty = layers.ones([5, 4], "float32"), layers.create_tensor("float32")
    cleared.stop_gradient = False
    layers.assign(a, output=constant)
    layers.assign(b, kept["last"])
    layers.assign(c, result)
    layers.assign(x, cleared)
    layers.assign(d, cleared)
    layers.assign(e, empty)
    return layers.mean(layers.square(constant + kept["last"] + result + cleared + empty + f))


x, y = fluid.data("x", [5, 4]), fluid.data("y", [5, 1])
loss = net(x)
fluid.optimizer.SGD(0.3).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
for name in "abcdef":
    show(name, fluid.global_scope().find_var(name).get_tensor())
