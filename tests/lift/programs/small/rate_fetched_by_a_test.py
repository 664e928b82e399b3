"""The test program fetches the rate of the last update."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
hidden = layers.fc(x, 3, param_attr=fixed("a", 4, 3), act="tanh")
out = layers.fc(hidden, 1, param_attr=fixed("b", 3, 1))
loss = layers.mean(layers.square_error_cost(out, y))
test = fluid.default_main_program().clone(for_test=True)
rate = layers.piecewise_decay([1], [0.1, 0.01])
fluid.optimizer.SGD(rate).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    exe.run(feed=feed)
    show("test", *exe.run(test, feed=feed, fetch_list=[loss.name, rate.name]))
