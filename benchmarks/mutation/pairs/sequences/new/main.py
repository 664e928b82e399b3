"""Static over LoD input, with a sparse embedding and a warm-up."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.optimizer import lr
from paddle.static import nn

paddle.enable_static()

words = paddle.static.data("words", [None, 1], "int64", lod_level=1)
score = paddle.static.data("score", [None, 2], "float32")
x = nn.embedding(paddle.reshape(words, [-1]), [30, 8], is_sparse=True)
x = nn.sequence_conv(x, 6, 3, act="tanh")
pooled = nn.sequence_pool(x, "sqrt")
anchor = nn.sequence_last_step(x)
anchor.stop_gradient = True
guess = nn.fc(pooled * anchor, 2)
errors = F.smooth_l1_loss(guess, score, "none", 0.25).sum(1, keepdim=True) * 4
loss = paddle.mean(errors)
rate = lr.LinearWarmup(lr.PiecewiseDecay([200], [0.5, 0.05]), 100, 0.1, 0.5)
paddle.optimizer.SGD(rate).minimize(loss)

place = paddle.CPUPlace()
exe = paddle.static.Executor(place)
exe.run(paddle.static.default_startup_program())
feeder = paddle.base.DataFeeder([words, score], place)
for _ in range(12):
    batch = [(np.random.randint(0, 30, np.random.randint(2, 7)), np.random.randn(2)) for _ in range(5)]
    print(exe.run(feed=feeder.feed(batch), fetch_list=[loss]))
    rate.step()
