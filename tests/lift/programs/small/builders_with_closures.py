"""Builders take an input, a parameter and a result from the code round them, and gradients are clipped."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def cost(hidden):
    return layers.mean(layers.square(layers.matmul(hidden * gate, table) - y))


def train():
    def twice(loss):
        return loss + cost(hidden * 0.5)

    hidden = layers.fc(x, 3, param_attr=fixed("w", 4, 3))
    loss = twice(cost(hidden))
    optimizer = fluid.optimizer.SGD(0.5)
    optimizer.apply_gradients([(p, layers.clip_by_norm(g, 0.2)) for p, g in optimizer.backward(loss)])
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    for batch in batches():
        show("loss", *exe.run(feed=batch, fetch_list=[loss]))


x = fluid.data("x", [None, 4])
table = layers.create_parameter([3, 1], "float32", attr=fixed("table", 3, 1))
y = fluid.data("y", [None, 1])
gate = layers.sigmoid(layers.reduce_mean(x, 1, keep_dim=True))
train()
