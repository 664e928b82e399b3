import numpy as np
import paddle.fluid as fluid


def build():
    x, label = fluid.data("x", [None, 3]), fluid.data("label", [None, 1], "int64")
    start = fluid.initializer.NumpyArrayInitializer(np.linspace(-1, 1, 6).reshape(3, 2).astype("float32"))
    out = fluid.layers.softmax(fluid.layers.batch_norm(fluid.layers.fc(x, 2, param_attr=start, bias_attr=False)))
    loss = fluid.layers.mean(fluid.layers.cross_entropy(out, label))
    area = fluid.layers.auc(out, label, num_thresholds=15)[0]
    fluid.optimizer.Adam(0.05).minimize(loss)
    return out, loss, area


def batch(step):
    rows = np.random.RandomState(step).normal(size=(8, 3)).astype("float32")
    return {"x": rows, "label": (rows[:, :1] > 0).astype("int64")}
