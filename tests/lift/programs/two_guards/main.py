"""Two programs are written out, and a function is handed the test program and what to fetch."""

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


def cnn(x, is_test=False):
    for i in range(2):
        x = L.batch_norm(L.conv2d(x, 2, 3, padding=1, param_attr=weights(2, 2, 3, 3)), is_test=is_test)
    return L.fc(x, 3, param_attr=weights(32, 3), act="softmax")


def evaluate(exe, prog, fetch, n):
    vals = []
    for _ in range(n):
        (v,) = exe.run(prog, feed={"x": pictures(3)}, fetch_list=[fetch])
        vals.append(v[0].tolist())
    return vals


def main():
    main_prog = fluid.Program()
    start = fluid.Program()
    with fluid.program_guard(main_prog, start):
        with fluid.unique_name.guard():
            x = fluid.data("x", [None, 2, 4, 4])
            y = fluid.data("y", [None, 1], "int64")
            loss = L.mean(L.cross_entropy(cnn(x), y))
            lr = L.inverse_time_decay(0.1, 1, 0.5)
            _, params_grads = fluid.optimizer.SGD(learning_rate=lr).minimize(loss)
    test_prog = fluid.Program()
    with fluid.program_guard(test_prog, fluid.Program()):
        with fluid.unique_name.guard():
            x = fluid.data("x", [None, 2, 4, 4])
            prob = cnn(x, is_test=True)
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(start)
    for i in range(3):
        loss_v, lr_v = exe.run(main_prog, feed={"x": pictures(), "y": labels()}, fetch_list=[loss, lr])
        print("OUT l %.6f %.6f" % (loss_v, lr_v))
    print("OUT e", evaluate(exe, test_prog, prob, 2))


if __name__ == "__main__":
    main()
