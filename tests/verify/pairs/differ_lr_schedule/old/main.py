"""Regression with a learning rate that halves every 20 steps."""

import numpy as np
import paddle.fluid as fluid

x = fluid.data("x", shape=[None, 8], dtype="float32")
y = fluid.data("y", shape=[None, 1], dtype="float32")
h = fluid.layers.fc(x, size=16, act="tanh")
pred = fluid.layers.fc(h, size=1)
loss = fluid.layers.mean(fluid.layers.square_error_cost(pred, y))
lr = fluid.layers.exponential_decay(learning_rate=0.05, decay_steps=20, decay_rate=0.5)
fluid.optimizer.SGD(learning_rate=lr).minimize(loss)

exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for step in range(40):
    features = np.random.randn(16, 8).astype("float32")
    target = features[:, :1] - 2 * features[:, 1:2]
    (out,) = exe.run(feed={"x": features, "y": target}, fetch_list=[loss])
    if step % 5 == 0:
        print(f"step {step} loss {out[0]:.4f}")
