"""`getattr` chooses the method that computes the rate and makes the optimizer."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


class Strategies:
    def falling(self):
        step = layers.cast(layers.autoincreased_step_counter(), "float32")
        return fluid.optimizer.SGD(0.3 / layers.exp(step))


def optimizer_for(name):
    return getattr(Strategies(), name)()


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
loss = layers.mean(layers.square_error_cost(layers.fc(x, 1, param_attr=fixed("a", 4, 1)), y))
optimizer = optimizer_for("falling")
optimizer.minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
