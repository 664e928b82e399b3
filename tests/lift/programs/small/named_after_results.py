"""Layers are named after the results of others, and an export reaches the same layers."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show, started


def normed(x):
    return layers.batch_norm(x, name=x.name + "_norm")


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
hidden = normed(layers.fc([x, y], 4, act="relu"))
print("between two sections")
image = layers.reshape(layers.fc(hidden, 4, name=hidden.name), [-1, 1, 2, 2])
for options in ({"name": "conv", "bias_attr": False}, {"act": "tanh"}, {"name": "conv"}):
    image = normed(layers.conv2d(image, 2, 1, **options))
out = layers.fc(normed(layers.batch_norm(image)), 1)
loss = layers.mean(layers.square_error_cost(out, y))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = started(fluid.Executor(fluid.CPUPlace()))
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
for parameter in fluid.default_main_program().all_parameters():
    show(parameter.name, parameter.shape)
fluid.io.save_inference_model("exported", ["x", "y"], [out], exe)
