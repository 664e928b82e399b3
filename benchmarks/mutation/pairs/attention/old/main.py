"""Static: one attention block with Adam, a Noam schedule and clipping."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers

words = fluid.data("words", [None, 6, 1], "int64")
target = fluid.data("target", [None, 5], "float32")
table = fluid.ParamAttr(initializer=fluid.initializer.TruncatedNormal(0.0, 0.5))
x = layers.embedding(words, [40, 12], padding_idx=0, param_attr=table)
mixed = layers.fc(x, 36, num_flatten_dims=2)
query, key, value = layers.split(mixed, 3)
query = layers.l2_normalize(query, 1)
scores = layers.matmul(query, key, transpose_y=True, alpha=0.3)
weights = layers.softmax(scores, True)
x = x + layers.matmul(weights, value)
x = layers.layer_norm(x, begin_norm_axis=2)
hidden = layers.fc(x, 12, num_flatten_dims=2)
hidden = layers.gelu(hidden)
running = layers.cumsum(hidden)
pooled = layers.reduce_max(running, 1)
logits = layers.fc(pooled, 5)
errors = layers.sigmoid_cross_entropy_with_logits(logits, target)
loss = layers.reduce_sum(errors)
best = layers.argmax(logits)
halves = (words - 20) // 2
rate = layers.noam_decay(12, 400)
clip = fluid.clip.GradientClipByGlobalNorm(500.0)
fluid.optimizer.Adam(rate, beta2=0.98, epsilon=1e-9, grad_clip=clip).minimize(loss)

exe = fluid.Executor(fluid.CUDAPlace(0) if fluid.is_compiled_with_cuda() else fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for _ in range(12):
    feed = {"words": np.random.randint(0, 40, (6, 6, 1)), "target": np.random.rand(6, 5).astype("float32")}
    print(exe.run(feed=feed, fetch_list=[loss, best, halves]))
