"""The driver's own context managers set what its builders read. Types are spelled as NumPy takes them."""

import contextlib

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

prefix, scales = "", [1.0]


@contextlib.contextmanager
def scope(name):
    global prefix
    before, prefix = prefix, prefix + name + "/"
    yield
    prefix = before


class Scaled:
    def __init__(self, scale):
        self.scale = scale

    def __enter__(self):
        scales.append(self.scale)

    def __exit__(self, *_):
        scales.pop()


def dense(x):
    with scope("dense"):
        return layers.fc(x, 4, param_attr=fixed(prefix + "w", 4, 4)) * scales[-1]


reader = layers.py_reader(4, [[-1, 4], [-1, 1], [-1, 1]], ["float32", "float", "int"])
x, mask, label = layers.read_file(reader)
hidden = dense(x)
with scope("head"):
    hidden = dense(hidden)
with Scaled(3.0):
    hidden = dense(hidden)
loss = layers.mean(layers.softmax_with_cross_entropy(hidden + layers.matmul(mask, mask, True), label))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
reader.decorate_tensor_provider(lambda: ([f["x"], f["y"], np.ones([5, 1], "int64")] for f in batches()))
reader.start()
for _ in range(3):
    show("loss", *exe.run(fetch_list=[loss]))
