"""The gradient is used as a constant, so its operations need no gradient of their own."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
logits = layers.fc(x, 2, param_attr=fixed("a", 4, 2))
label = layers.cast(y > 0, "int64")
clean = layers.mean(layers.softmax_with_cross_entropy(logits, label))
noise = fluid.gradients(clean, logits)[0] * 5
noise.stop_gradient = True
loss = clean + layers.mean(layers.softmax_with_cross_entropy(logits + noise, label))
fluid.optimizer.SGD(0.3).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
