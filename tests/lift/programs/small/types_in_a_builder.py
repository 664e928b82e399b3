"""A shape was a tuple, a type had another spelling, and a variable had `lod_level`."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def is_tuple(value):
    return isinstance(value, tuple)


def spelled(layer):
    return str(layer.dtype)


def network(x, widths, declared):
    h = layers.fc(x, 4, param_attr=fixed("a", 4, 4))
    kind = h.dtype
    answers = [
        str(kind) == "VarType.FP32",
        "float" in f"{x.dtype}",
        is_tuple(h.shape),
        h.shape[1:] == widths,
        h.shape == declared,
        h.shape == (5, 4),
        {(4,): True}.get(h.shape[1:]),
        h.lod_level == 0,
        spelled(eval("h")) == "VarType.FP32",
    ]
    pair = [h * sum(bool(answer) / 2**index for index, answer in enumerate(answers)), x]
    return layers.fc(np.add(*pair), 1, param_attr=fixed("b", 4, 1))


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
loss = layers.mean(layers.square_error_cost(network(x, [4], (-1, 4)), y))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
