"""The test clone is made before the label and the loss, and the batch size is written into the network."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers as L

rng = np.random.RandomState(0)


def weights(*s, **k):
    return fluid.ParamAttr(
        initializer=fluid.initializer.NumpyArrayInitializer(
            (np.random.RandomState(sum(s)).randn(*s) * 0.3).astype("float32")
        ),
        **k,
    )


def pictures(n=4):
    return rng.randn(n, 2, 4, 4).astype("float32")


def labels(n=4):
    return rng.randint(0, 3, (n, 1)).astype("int64")


BATCH = 4
x = L.data("x", [2, 4, 4])
h = L.reshape(x, [BATCH, 32])
for size_in, size in [(32, 6), (6, 3)]:
    h = L.fc(h, size, act="tanh", param_attr=weights(size_in, size))
pred = L.softmax(h)
infer = fluid.default_main_program().clone(for_test=True)
y = L.data("y", [1], dtype="int64")
loss = L.mean(L.cross_entropy(pred, y))
loss += 0.1 * L.mean(L.square(h))
loss.persistable = True
fluid.optimizer.RMSProp(0.01).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())


def train(n):
    for i in range(n):
        print("OUT l", np.array(exe.run(feed={"x": pictures(), "y": labels()}, fetch_list=[loss])[0]).mean())


def batch():
    return {"x": pictures()}


train(3)
print("OUT p", exe.run(infer, feed=batch(), fetch_list=[pred])[0].tolist())
