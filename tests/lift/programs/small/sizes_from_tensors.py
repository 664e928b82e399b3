"""Lists of sizes hold tensors of shape [1], which Paddle 3 refuses in some operations."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def net(x):
    rows = layers.slice(layers.shape(x), axes=[0], starts=[0], ends=[1])
    hidden, times = layers.fc(x, 4, param_attr=fixed("a", 4, 4)), [rows, 1]
    return [
        layers.expand(hidden, [1, rows]),
        layers.expand(hidden, expand_times=times),
        layers.strided_slice(hidden, [0], [rows - 2], [rows], [1]),
        layers.crop_tensor(hidden, [rows - 1, 2], [rows - rows, 1]),
        layers.slice(hidden, [0], [rows - 2], [rows]),
        hidden[rows - 2 : rows],
        layers.reshape(hidden, [2, rows, 2]),
        layers.fill_constant([rows, 2], "float32", 1.0),
    ]


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
results = net(x)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for result in exe.run(feed=next(batches()), fetch_list=results):
    show("result", result.shape, result)
