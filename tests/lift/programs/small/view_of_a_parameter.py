"""A fetched view of a parameter shows it before the update."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x = fluid.data("x", [None, 4])
y = fluid.data("y", [None, 1])
w = layers.create_parameter([4, 1], "float32", attr=fixed("a", 4, 1))
view = layers.transpose(w, [1, 0])
loss = layers.mean(layers.square_error_cost(layers.matmul(x, view, transpose_y=True), y))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss, view, w]))
