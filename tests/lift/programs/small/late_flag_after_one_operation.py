"""What lies behind the stopped tensors gets no gradient, so weight decay leaves it too."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def network(x, kept):
    kept += [layers.fc(x, 4, param_attr=fixed(name, 4, 4)) for name in "ab"]
    halves = [layers.split(layers.fc(x, 8, param_attr=fixed(name, 4, 8)), 2) for name in "de"]
    kept += [*halves[0], halves[1][0]]
    return layers.fc(layers.tanh(kept[0]) + kept[1] * 2 + layers.sums([*halves[0], *halves[1]]), 1, param_attr=fixed("c", 4, 1))


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
kept = []
loss = layers.mean(layers.square_error_cost(network(x, kept), y))
for hidden in kept:
    hidden.stop_gradient = True
fluid.optimizer.SGD(0.3, regularization=fluid.regularizer.L2Decay(0.5)).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
