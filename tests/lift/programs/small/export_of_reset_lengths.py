"""An input of sequences is fed as a plain array, and the network gives it its lengths."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x = fluid.data("x", [None, 4], lod_level=1)
offsets = fluid.data("offsets", [None], "int32")
rows = layers.tanh(layers.fc(layers.lod_reset(x, offsets), 2, param_attr=fixed("a", 4, 2)))
pooled = layers.sequence_pool(rows, "sum")
fluid.optimizer.SGD(0.1).minimize(layers.mean(pooled))
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for batch in batches():
    feed = {"x": batch["x"], "offsets": np.array([0, 2, 5], "int32")}
    show("pooled", *exe.run(feed=feed, fetch_list=[pooled]))
fluid.io.save_inference_model("exported", ["x", "offsets"], [pooled], exe)
program, _, outputs = fluid.io.load_inference_model("exported", exe)
show("exported", *exe.run(program, dict(feed, offsets=np.array([0, 1, 2, 5], "int32")), outputs))
