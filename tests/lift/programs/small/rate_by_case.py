"""A rate that `case` chooses."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def constant(value):
    return lambda: layers.fill_constant([1], "float32", value)


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
hidden = layers.fc(x, 3, param_attr=fixed("a", 4, 3), act="tanh")
out = layers.fc(hidden, 1, param_attr=fixed("b", 3, 1))
loss = layers.mean(layers.square_error_cost(out, y))
step = layers.autoincreased_step_counter(begin=0)
rate = layers.case([(step < 1, constant(0.3)), (step < 3, constant(0.1))], constant(0.01))
fluid.optimizer.SGD(rate).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches(5):
    show("loss", *exe.run(feed=feed, fetch_list=[loss, rate]))
