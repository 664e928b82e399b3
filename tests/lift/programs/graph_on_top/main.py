"""The graph is built on import with the help of small functions, and run in another one."""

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


def encoder(x):
    return L.fc(x, 4, act="sigmoid", param_attr=weights(32, 4, name="enc"))


def make_inputs():
    a = fluid.data("a", [None, 2, 4, 4])
    b = fluid.data("b", [None, 2, 4, 4])
    return [a, b]


def optimize(loss, lr):
    opt = fluid.optimizer.Momentum(lr, 0.5)
    opt.minimize(loss)
    return opt


inputs = make_inputs()
d = L.mean(L.square(encoder(inputs[0]) - encoder(inputs[1])))
optimize(d, 0.5)


def run():
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    feeder = fluid.DataFeeder(inputs, fluid.CPUPlace())
    for _ in range(3):
        print("OUT d", exe.run(feed=feeder.feed(zip(pictures(), pictures())), fetch_list=[d])[0][0])


run()
