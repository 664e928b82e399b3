"""A While whose number of rounds depends on the batch, and can be 0."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
step, limit = layers.zeros([1], "int64"), layers.cast(layers.reduce_max(y) * 3, "int64")
total = layers.fill_constant([1], "float32", 0.0)
going = layers.less_than(step, limit)
loop = layers.While(going)
with loop.block():
    layers.assign(total + layers.mean(x), total)
    layers.increment(step)
    layers.less_than(step, limit, cond=going)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("total", *exe.run(feed=feed, fetch_list=[total, step]))
