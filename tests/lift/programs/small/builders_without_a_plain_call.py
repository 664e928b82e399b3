"""Graph code behind a property, in a table of functions, and under `map`."""

from functools import partial

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

ACTIVATIONS = {"relu": layers.relu, "wide": lambda value: layers.tanh(value) * 2}
dense = partial(layers.fc, size=4, param_attr=fixed("a", 4, 4))


class Model:
    def __init__(self, features, label):
        self.out, self.label = layers.fc(features, 1, param_attr=fixed("b", 4, 1)), label

    @property
    def loss(self):
        return layers.mean(layers.square_error_cost(self.out, self.label))


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
left, right = map(dense, [x, x * x])
features = left + right
for name in ("wide", "relu"):
    features = ACTIVATIONS[name](features)
model = Model(features, y)
loss = model.loss
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss.name, model.out.name]))
