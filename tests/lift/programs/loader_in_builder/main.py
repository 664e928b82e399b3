"""The builder also makes the loader, and returns its results in a dict."""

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


def model():
    x = fluid.data("x", [None, 2, 4, 4])
    y = fluid.data("y", [None, 1], "int64")
    feeds = [x, y]
    loader = fluid.io.DataLoader.from_generator(feed_list=feeds, capacity=2)
    h = L.fc(x, 3, param_attr=weights(32, 3))
    outs = {"loss": L.mean(L.softmax_with_cross_entropy(h, y)), "acc": L.accuracy(h, y)}
    return loader, outs


def gen():
    for _ in range(2):
        yield pictures(), labels()


def main():
    loader, outs = model()
    fluid.optimizer.SGD(0.1).minimize(outs["loss"])
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(fluid.default_startup_program())
    loader.set_batch_generator(gen, places=fluid.cpu_places(1))
    keys, values = ["loss", "acc"], [outs["loss"], outs["acc"]]
    for i, d in enumerate(loader):
        print("OUT l", [v[0] for v in exe.run(feed=d, fetch_list=values)])


main()
