"""Each layer with parameters, loaded from 1.8.5 by its automatic names, and trained for two steps."""
import sys

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers

counter = [0]


def next_name():
    counter[0] += 1
    return "named_%d" % counter[0]


class Everything(object):
    def __init__(self):
        self.taps = []

    def tap(self, x):
        self.taps.append(layers.reduce_mean(layers.square(x)))
        return x

    def build(self, image, ids):
        self.flat = layers.fc(image, 3, name=next_name())
        x = layers.conv2d(image, 4, 3, padding=1, groups=2, use_cudnn=False)
        x = self.tap(layers.group_norm(x, 2, param_attr=fluid.ParamAttr(), bias_attr=fluid.ParamAttr()))
        x = self.tap(layers.group_norm(layers.conv2d(x, 4, 1, name=next_name()), 2, param_attr=fluid.ParamAttr()))
        self.tap(layers.prelu(layers.instance_norm(x), "channel"))
        self.tap(layers.prelu(layers.prelu(x, "all"), "element"))
        self.tap(layers.conv2d_transpose(x, 2, output_size=[8, 8], stride=2, act="leaky_relu"))
        self.tap(layers.conv3d(layers.unsqueeze(x, [1]), 2, 2))
        offset = layers.conv2d(x, 8, 2)
        self.tap(layers.deformable_conv(x, offset, layers.sigmoid(offset[:, :4]), 2, 2, groups=1, deformable_groups=1, im2col_step=1))
        self.tap(layers.layer_norm(x, begin_norm_axis=2, shift=False))
        self.tap(layers.batch_norm(layers.transpose(x, [0, 2, 3, 1]), data_layout="NHWC", use_global_stats=True))
        words = layers.embedding(ids, [7, 3], is_sparse=True)
        self.tap(layers.bilinear_tensor_product(words, self.flat, 2))
        self.tap(layers.fc([words, x], 2))
        self.tap(layers.fc(x, 2, num_flatten_dims=2))
        self.loss = layers.sum(self.taps)


image = fluid.data("image", [None, 2, 4, 4])
ids = fluid.data("ids", [None, 1], "int64")
net = Everything()
net.build(image, ids)
fluid.optimizer.SGD(0.02).minimize(net.loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
if "save" in sys.argv:
    fluid.io.save_params(exe, "weights")
else:
    fluid.io.load_params(exe, "weights")
    rng = np.random.RandomState(6)
    for _ in range(3):
        feed = {"image": rng.randn(2, 2, 4, 4).astype("float32"), "ids": rng.randint(0, 7, (2, 1))}
        print("OUT taps", [float(value) for value in exe.run(feed=feed, fetch_list=net.taps)])
