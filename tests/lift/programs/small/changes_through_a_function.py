"""A function without tensors changes a builder's own variable, and another its argument."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def double(options):
    options["scale"] = options["scale"] * 2


def grow(factors):
    factors.append(3.0)


def network(x, options):
    factors = [0.5]
    grow(factors)
    double(options)
    return layers.fc(x, 1, param_attr=fixed("a", 4, 1)) * sum(factors) * options["scale"]


settings = {"scale": 0.25}
x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
loss = layers.mean(layers.square_error_cost(network(x, settings), y))
fluid.optimizer.SGD(0.05).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
