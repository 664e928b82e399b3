"""Static, and never trained: post-processing of scores."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers

scores = fluid.data("scores", [4, 4, 6], "float32")
counts = fluid.data("counts", [4, 6], "int32")
flat = layers.flatten(scores, 2)
bounded = layers.brelu(flat * 10)
similarity = layers.cos_sim(bounded, flat)
tiled = layers.expand(similarity, [2, 1])
total = layers.reduce_sum(counts, 1)
remainder = counts % 4
finite = layers.isfinite(flat)
positions = layers.where(counts > 5)

exe = fluid.Executor(fluid.CPUPlace())
feed = {
    "scores": np.random.randn(4, 4, 6).astype("float32"),
    "counts": np.arange(-12, 12, dtype="int32").reshape(4, 6),
}
print(exe.run(feed=feed, fetch_list=[similarity, tiled, total, remainder, finite, positions]))
