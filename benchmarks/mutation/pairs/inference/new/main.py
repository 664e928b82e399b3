"""Static, and never trained: post-processing of scores."""

import numpy as np
import paddle
import paddle.nn.functional as F

paddle.enable_static()

scores = paddle.static.data("scores", [4, 4, 6], "float32")
counts = paddle.static.data("counts", [4, 6], "int32")
flat = paddle.flatten(scores, 0, 1)
bounded = F.hardtanh(flat * 10, 0.0, 24.0)
similarity = F.cosine_similarity(bounded, flat).unsqueeze(1)
tiled = paddle.tile(similarity, [2, 1])
total = paddle.sum(counts, 1).cast("int32")
remainder = counts - (counts / 4).cast("int32") * 4
finite = paddle.isfinite(flat).all()
positions = paddle.nonzero(counts > 5)

exe = paddle.static.Executor(paddle.CPUPlace())
feed = {
    "scores": np.random.randn(4, 4, 6).astype("float32"),
    "counts": np.arange(-12, 12, dtype="int32").reshape(4, 6),
}
print(exe.run(feed=feed, fetch_list=[similarity, tiled, total, remainder, finite, positions]))
