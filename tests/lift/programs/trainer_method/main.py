"""The driver is a method, and the network takes and returns dicts."""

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


def network(inputs, is_train):
    with fluid.name_scope("body"):
        h = L.fc(
            inputs["x"],
            5,
            act="relu",
            param_attr=weights(32, 5, name="w1"),
            bias_attr=fluid.ParamAttr(name="b1"),
        )
        h = L.dropout(h, 0.0, is_test=not is_train)
    out = L.fc(h, 3, param_attr=weights(5, 3, name="w2"), bias_attr="b2")
    return {"loss": L.mean(L.softmax_with_cross_entropy(out, inputs["y"])), "out": out}


class Trainer:
    def __init__(self, lr):
        self.lr = lr

    def fit(self, steps):
        x = fluid.data("x", [-1, 2, 4, 4])
        y = fluid.data("y", [-1, 1], "int64")
        res = network({"x": x, "y": y}, True)
        infer = fluid.default_main_program().clone(True)
        fluid.optimizer.SGD(self.lr).minimize(res["loss"])
        exe = fluid.Executor(fluid.CPUPlace())
        exe.run(fluid.default_startup_program())
        for i in range(steps):
            if i % 2:
                exe.run(feed=dict(x=pictures(), y=labels()))
            else:
                print("OUT l", exe.run(feed=dict(x=pictures(), y=labels()), fetch_list=[res["loss"]])[0][0])
        print("OUT o", exe.run(infer, {"x": pictures(1), "y": labels(1)}, [res["out"]])[0].tolist())


Trainer(0.1).fit(3)
