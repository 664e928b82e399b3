"""The graph divides by the declared batch size, also where a smaller batch is fed."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x = layers.data("x", [8, 4], append_batch_size=False)
hidden = layers.fc(x, 4, param_attr=fixed("a", 4, 4))
loss = layers.reduce_sum(hidden) / hidden.shape[0]
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for batch in batches():
    show("loss", *exe.run(feed={"x": batch["x"]}, fetch_list=[loss]))
