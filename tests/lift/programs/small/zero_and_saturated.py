"""Logits that are exactly zero at the first step, and gates that are wide open."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, sequences, show

logits = layers.fc(fluid.data("x", [None, 4]), 1, param_attr=fluid.initializer.Constant(0.0))
wanted = layers.cast(fluid.data("y", [None, 1]) > 0, "float32")
losses = [layers.sigmoid_cross_entropy_with_logits(logits, wanted, ignore_index=-1)]
losses.append(layers.sigmoid_cross_entropy_with_logits(logits, wanted))
loss = layers.mean(layers.sums(losses))
fluid.optimizer.SGD(0.5).minimize(loss)
gates = fluid.data("gates", [None, 4], lod_level=1)
cells = layers.dynamic_lstm(gates, 4, use_peepholes=False)[1]
has_leaked = layers.sequence_last_step(cells) < 99.995
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for batch in batches():
    batch["gates"] = sequences(np.full((100, 4), 20, "float32"), [100])
    show("loss", *exe.run(feed=batch, fetch_list=[loss, has_leaked]))
