"""A scope that restores itself, a list from a method called `map`, and a reader that shuffles."""

import contextlib
import random

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


class Names:
    def __init__(self):
        self.stack = []

    @contextlib.contextmanager
    def scope(self, name):
        self.stack.append(name)
        yield
        self.stack.pop()

    def map(self, function):
        return [function(1), function(2)]


def network(x, stages):
    def reader():
        feeds = list(batches())
        random.shuffle(feeds)
        yield from feeds

    with names.scope("head"):
        out = layers.fc(x, 1, param_attr=fixed("_".join(names.stack), 4, 1))
    for scale in scales:
        out = layers.tanh(out) * scale
    for scale, shift in stages:
        out = out * scale + shift
    return out, reader


def lazy_property(function):
    return property(function)


class Model:
    def __init__(self, out, label):
        self.out, self.label = out, label

    @lazy_property
    def loss(self):
        return layers.mean(layers.square_error_cost(self.out, self.label))


random.seed(1)
names = Names()
scales, stages = Names().map(float), zip([2.0, 0.7], [1.0, -1.0])
x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
out, reader = network(x, stages)
shifts = zip([0.5, 0.25], [1.0, 2.0])
print("building")
out = out + sum(layers.tanh(out * a) * b for a, b in shifts)
model = Model(out, y)
print("built")
loss = model.loss
fluid.optimizer.SGD(0.01).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in reader():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
