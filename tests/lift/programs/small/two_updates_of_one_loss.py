"""Paddle spoils cross entropy for a second `backward`."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
first, second = (fixed(name, 4, 2) for name in "ab")
logits = layers.fc(x, 2, param_attr=first, bias_attr=False) + layers.fc(x, 2, param_attr=second, bias_attr=False)
loss = layers.mean(layers.softmax_with_cross_entropy(logits, layers.cast(y > 0, "int64")))
fluid.optimizer.SGD(0.3).minimize(loss, parameter_list=["a"])
fluid.optimizer.SGD(0.9).minimize(loss, parameter_list=["b"])
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
