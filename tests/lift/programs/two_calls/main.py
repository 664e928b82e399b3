"""A function that declares its inputs is called under two guards, with a net() class."""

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


class Net(object):
    def __init__(self, is_test=False):
        self.is_test = is_test

    def net(self, input, class_dim):
        x = L.conv2d(input, 3, 3, param_attr=weights(3, 2, 3, 3), bias_attr=False)
        x = L.batch_norm(x, act="relu", is_test=self.is_test)
        return L.fc(x, class_dim, param_attr=weights(12, class_dim))


def build(is_test):
    img = L.data("img", [2, 4, 4])
    lab = L.data("lab", [1], dtype="int64")
    logits = Net(is_test).net(img, 3)
    loss = L.reduce_mean(L.softmax_with_cross_entropy(logits, lab))
    return img, lab, loss, L.accuracy(logits, lab)


train_prog, test_prog, startup = fluid.Program(), fluid.Program(), fluid.Program()
with fluid.program_guard(train_prog, startup), fluid.unique_name.guard():
    img, lab, loss, acc = build(False)
    opt = fluid.optimizer.Momentum(L.piecewise_decay([1], [0.1, 0.01]), 0.9, use_nesterov=True)
    opt.minimize(loss)
with fluid.program_guard(test_prog, startup), fluid.unique_name.guard():
    timg, tlab, tloss, tacc = build(True)
test_prog = test_prog.clone(for_test=True)
place = fluid.CPUPlace()
exe = fluid.Executor(place)
exe.run(startup)
feeder = fluid.DataFeeder([img, lab], place)


def test():
    out = [
        exe.run(
            test_prog, feed={timg.name: pictures(), tlab.name: labels()}, fetch_list=[tloss.name, tacc.name]
        )
        for _ in range(2)
    ]
    return np.array(out).ravel().tolist()


for i in range(3):
    l, a = exe.run(
        train_prog,
        feed=feeder.feed(list(zip(pictures(), labels()))),
        fetch_list=[v.name for v in (loss, acc)],
    )
    print("OUT t", float(l), a[0])
    print("OUT e", test())
