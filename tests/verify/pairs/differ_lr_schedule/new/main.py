"""Regression with a learning rate that halves every 20 steps."""

import numpy as np
import paddle
import paddle.nn.functional as F

paddle.enable_static()

x = paddle.static.data("x", shape=[None, 8], dtype="float32")
y = paddle.static.data("y", shape=[None, 1], dtype="float32")
h = paddle.static.nn.fc(x, size=16, activation="tanh")
pred = paddle.static.nn.fc(h, size=1)
loss = paddle.mean(F.square_error_cost(pred, y))
lr = paddle.optimizer.lr.ExponentialDecay(learning_rate=0.05, gamma=0.5 ** (1 / 20))
paddle.optimizer.SGD(learning_rate=lr).minimize(loss)

exe = paddle.static.Executor(paddle.CPUPlace())
exe.run(paddle.static.default_startup_program())
for step in range(40):
    features = np.random.randn(16, 8).astype("float32")
    target = features[:, :1] - 2 * features[:, 1:2]
    (out,) = exe.run(feed={"x": features, "y": target}, fetch_list=[loss])
    if step % 5 == 0:
        print(f"step {step} loss {out:.4f}")
