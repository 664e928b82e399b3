"""The script lists its parameters block by block, and its optimizer recomputes results."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show, started

hidden = layers.fc(fluid.data("x", [None, 4]), 3, act="tanh")
loss = layers.mean(layers.square(layers.fc(layers.fc(hidden, 3, act="tanh"), 1)))
optimizer = fluid.optimizer.RecomputeOptimizer(fluid.optimizer.Adam(0.1))
optimizer._set_checkpoints([hidden])
optimizer.minimize(loss)
exe = started(fluid.Executor(fluid.CPUPlace()))
show("shapes", *[p.shape for block in fluid.default_main_program().blocks for p in block.all_parameters()])
for batch in batches():
    show("loss", *exe.run(feed={"x": batch["x"]}, fetch_list=[loss]))
