"""Eagerly, a slice, a reshape or a cast with nothing to do shares its source's `stop_gradient`."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def with_memory(hidden):
    memory = hidden[:, -8:]
    memory.stop_gradient = True
    return hidden * memory


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
hidden = layers.fc(x, 3, param_attr=fixed("a", 4, 3))
target = hidden.astype("float32")
target.stop_gradient = True
scale = layers.create_parameter([3], "float32", attr=fixed("s", 3))
frozen = layers.reshape(scale, [3])
frozen.stop_gradient = True
out = layers.fc((with_memory(hidden) + target) * scale + frozen, 1, param_attr=fixed("b", 3, 1))
loss = layers.mean(layers.square_error_cost(out, y))
fluid.optimizer.SGD(0.5).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss, "a", "s"]))
