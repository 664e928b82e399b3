"""A variable of a graph was true, whatever it held."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


class Net(object):
    def __init__(self, shift):
        self.shift = shift

    def build(self, x):
        out = layers.fc(x, 1, param_attr=fixed("a", 4, 1))
        if self.shift:
            out = out * 2
        return out


def pick(x, other=None):
    return other or x


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
zero = layers.fill_constant([1], "float32", 0.0)
loss = layers.mean(layers.square_error_cost(Net(zero).build(x), y)) + pick(layers.mean(x), zero)
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
show("a", fluid.global_scope().find_var("a").get_tensor())
