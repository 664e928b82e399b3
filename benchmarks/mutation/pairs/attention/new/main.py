"""Static: one attention block with Adam, a Noam schedule and clipping."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.static import nn

paddle.enable_static()

words = paddle.static.data("words", [None, 6, 1], "int64")
target = paddle.static.data("target", [None, 5], "float32")
table = paddle.ParamAttr(initializer=paddle.nn.initializer.TruncatedNormal(0.0, 0.5))
x = nn.embedding(words.squeeze(-1), [40, 12], padding_idx=0, param_attr=table)
mixed = nn.fc(x, 36, num_flatten_dims=2)
query, key, value = paddle.split(mixed, 3, axis=-1)
query = F.normalize(query, axis=1)
scores = paddle.matmul(query, key, transpose_y=True) * 0.3
weights = F.softmax(scores)
x = x + paddle.matmul(weights, value)
x = nn.layer_norm(x, begin_norm_axis=2)
hidden = nn.fc(x, 12, num_flatten_dims=2)
hidden = F.gelu(hidden)
running = paddle.cumsum(hidden, axis=-1)
pooled = paddle.max(running, 1)
logits = nn.fc(pooled, 5)
errors = F.binary_cross_entropy_with_logits(logits, target, reduction="none")
loss = paddle.sum(errors)
best = paddle.argmax(logits, axis=0)
halves = ((words - 20) / 2).cast("int64")
rate = paddle.optimizer.lr.NoamDecay(12, 400, last_epoch=0)
clip = paddle.nn.ClipGradByGlobalNorm(500.0)
paddle.optimizer.Adam(rate, beta2=0.98, epsilon=1e-9, grad_clip=clip).minimize(loss)

exe = paddle.static.Executor(paddle.CUDAPlace(0) if paddle.is_compiled_with_cuda() else paddle.CPUPlace())
exe.run(paddle.static.default_startup_program())
for _ in range(12):
    feed = {"words": np.random.randint(0, 40, (6, 6, 1)), "target": np.random.rand(6, 5).astype("float32")}
    print(exe.run(feed=feed, fetch_list=[loss, best, halves]))
    rate.step()
