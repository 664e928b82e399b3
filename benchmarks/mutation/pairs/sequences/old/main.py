"""Static over LoD input, with a sparse embedding and a warm-up."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers

words = fluid.data("words", [None, 1], "int64", lod_level=1)
score = fluid.data("score", [None, 2], "float32")
x = layers.embedding(words, [30, 8], is_sparse=True)
x = layers.sequence_conv(x, 6, 3, act="tanh")
pooled = layers.sequence_pool(x, "sqrt")
anchor = layers.sequence_last_step(x)
anchor.stop_gradient = True
guess = layers.fc(pooled * anchor, 2)
errors = layers.smooth_l1(guess, score, sigma=2.0)
loss = layers.mean(errors)
rate = layers.linear_lr_warmup(layers.piecewise_decay([300], [0.5, 0.05]), 100, 0.1, 0.5)
fluid.optimizer.SGD(rate).minimize(loss)

place = fluid.CPUPlace()
exe = fluid.Executor(place)
exe.run(fluid.default_startup_program())
feeder = fluid.DataFeeder([words, score], place)
for _ in range(12):
    batch = [(np.random.randint(0, 30, np.random.randint(2, 7)), np.random.randn(2)) for _ in range(5)]
    print(exe.run(feed=feeder.feed(batch), fetch_list=[loss]))
