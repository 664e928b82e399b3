"""A schedule that is written by hand stays in such a clone, and moves on."""

import paddle.fluid as fluid
from paddle.fluid import layers
from paddle.fluid.layers.learning_rate_scheduler import _decay_step_counter
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
hidden = layers.fc(x, 3, param_attr=fixed("a", 4, 3), act="tanh")
out = layers.fc(hidden, 1, param_attr=fixed("b", 3, 1))
loss = layers.mean(layers.square_error_cost(out, y))
rate = 0.1 / (_decay_step_counter() + 1)
fluid.optimizer.SGD(rate).minimize(loss)
test = fluid.default_main_program().clone(for_test=True)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("train", *exe.run(feed=feed, fetch_list=[loss, rate]))
    show("test", *exe.run(test, feed=feed, fetch_list=[loss]))
show("a", fluid.global_scope().find_var("a").get_tensor())
