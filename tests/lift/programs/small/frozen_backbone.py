"""`stop_gradient` is set after a builder has used the value. Frozen weights get no decay either."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def net(x):
    feature = layers.fc(x, 3, param_attr=fixed("a", 4, 3), act="tanh")
    return feature, layers.fc(feature, 1, param_attr=fixed("b", 3, 1))


class Head:
    def build(self, x):
        self.feature = layers.fc(x, 3, param_attr=fixed("c", 4, 3), act="tanh")
        out = layers.fc(self.feature, 1, param_attr=fixed("d", 3, 1))
        self.feature.stop_gradient = True
        return out


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
feature, out = net(x)
feature.stop_gradient = True
loss = layers.mean(layers.square_error_cost(out + Head().build(x), y))
fluid.optimizer.SGD(0.3, regularization=fluid.regularizer.L2Decay(0.1)).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
