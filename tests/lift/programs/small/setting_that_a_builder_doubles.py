"""A builder changes an argument of which the source shows nothing."""

import argparse

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def network(x, options):
    options.scale = options.scale * 2
    return layers.fc(x, 1, param_attr=fixed("a", 4, 1)) * options.scale


parser = argparse.ArgumentParser()
parser.add_argument("--scale", default=0.75)
options = parser.parse_args([])
x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
loss = layers.mean(layers.square_error_cost(network(x, options), y))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
