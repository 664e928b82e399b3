"""The graph goes through an iterator, which would be empty on the next batch."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

stages = zip([2.0, 0.7], [1.0, -1.0])
print("building")
x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
out = layers.fc(x, 1, param_attr=fixed("a", 4, 1))
for scale, shift in stages:
    out = out * scale + shift
loss = layers.mean(layers.square_error_cost(out, y))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
