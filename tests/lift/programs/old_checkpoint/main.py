"""LeNet resumes from what 1.8.5 saved: unnamed parameters, moments and the schedule's counter."""
import sys

import numpy as np
import paddle.fluid as fluid


def conv_pool(x, filters, size):
    x = fluid.layers.conv2d(x, filters, size)
    x = fluid.layers.batch_norm(x, act="relu")
    return fluid.layers.pool2d(x, 2, "max", 2)


def lenet(image, classes=3):
    x = conv_pool(conv_pool(image, 3, 3), 4, 2)
    x = fluid.layers.conv2d_transpose(x, 2, filter_size=2)
    hidden = fluid.layers.fc(fluid.layers.pool2d(x, global_pooling=True), 5, act="tanh")
    skip = fluid.layers.fc(conv_pool(image, 2, 5), 5)
    return fluid.layers.fc(hidden + skip, classes)


image = fluid.data("image", [None, 1, 12, 12])
label = fluid.data("label", [None, 1], "int64")
loss = fluid.layers.mean(fluid.layers.softmax_with_cross_entropy(lenet(image), label))
program = fluid.default_main_program()
fluid.optimizer.Momentum(fluid.layers.natural_exp_decay(0.1, 2, 0.3), 0.9).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
rng = np.random.RandomState(4)


def train(steps):
    for _ in range(steps):
        feed = {"image": rng.randn(4, 1, 12, 12).astype("float32"), "label": rng.randint(0, 3, (4, 1))}
        print("OUT loss", exe.run(feed=feed, fetch_list=[loss])[0].tolist())


if "save" in sys.argv:
    train(3)
    fluid.io.save_persistables(exe, "folder")
    train(1)
    fluid.save(program, "files/model")
else:
    fluid.io.load_persistables(exe, "folder")
    train(3)
    fluid.load(program, "files/model", exe)
    train(3)
