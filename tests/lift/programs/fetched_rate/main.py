"""The executor comes first, the optimizer's rate is fetched, and fetched arrays are taken for numbers."""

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


place = fluid.CPUPlace()
exe = fluid.Executor(place)
x = fluid.data("x", [None, 2, 4, 4])
y = fluid.data("y", [None, 1], "int64")
h = L.fc(x, 3, param_attr=weights(32, 3))
loss = L.mean(L.softmax_with_cross_entropy(h, y))
opt = fluid.optimizer.Momentum(L.piecewise_decay([1], [0.1, 0.01]), 0.9)
opt.minimize(loss)
lr = opt._global_learning_rate()
names = [loss.name, lr.name]
test = fluid.default_main_program().clone(for_test=True)
exe.run(fluid.default_startup_program())
hist = []
for i in range(3):
    a, b = exe.run(feed={"x": pictures(), "y": labels()}, fetch_list=names)
    hist.append(a)
    print("OUT l", a[0], b[0], exe.run(test, feed={"x": pictures(), "y": labels()}, fetch_list=[loss])[0][0])
print("OUT m", float(np.mean(hist)), float(hist[-1]), float(sum(hist) / 3))
