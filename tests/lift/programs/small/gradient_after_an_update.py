"""`backward` frees what a later gradient of the same loss needs."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
logits = layers.fc(x, 2, param_attr=fixed("a", 4, 2))
loss = layers.mean(layers.softmax_with_cross_entropy(logits, layers.cast(y > 0, "int64")))
fluid.optimizer.SGD(0.3).minimize(loss)
slope = layers.mean(layers.abs(fluid.gradients(loss, logits)[0]))
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss, slope]))
