"""Without an optimizer, one gradient is derived again."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show, started


def network(x):
    hidden = layers.fc(x, 3)
    print("OUT shape", hidden.shape, x.shape[0])
    return layers.mean(layers.square(hidden))


x = fluid.data("x", [None, 4])
x.stop_gradient = False
loss = network(x)
(slope,) = fluid.gradients(loss, fluid.default_main_program().all_parameters()[:1])
(bend,) = fluid.gradients(layers.mean(layers.square(slope)) + layers.mean(x), x)
exe = started(fluid.Executor(fluid.CPUPlace()))
for batch in batches():
    show("bend", *exe.run(feed={"x": batch["x"]}, fetch_list=[slope, bend]))
