"""Tests with the parameters' means over a window that starts again."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
hidden = layers.batch_norm(layers.batch_norm(layers.fc(x, 3, param_attr=fixed("a", 4, 3))), do_model_average_for_mean_and_var=False)
loss = layers.mean(layers.square(layers.fc(hidden, 1, param_attr=fixed("b", 3, 1)) - y))
test = fluid.default_main_program().clone(for_test=True)
fluid.optimizer.SGD(0.1).minimize(loss)
average = fluid.optimizer.ModelAverage(0.5, min_average_window=2, max_average_window=3)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for batch in batches(8):
    exe.run(feed=batch)
    with average.apply(exe):
        show("averaged", *exe.run(test, batch, [loss]))
    show("own", *exe.run(test, batch, [loss]))
show("kept", fluid.global_scope().find_var("a_sum_3_0").get_tensor())
