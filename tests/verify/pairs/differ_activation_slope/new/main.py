"""A discriminator that tells shifted noise from plain noise."""

import numpy as np
import paddle
import paddle.nn.functional as F

paddle.enable_static()

x = paddle.static.data("x", shape=[None, 20], dtype="float32")
real = paddle.static.data("real", shape=[None, 1], dtype="float32")
h = paddle.static.nn.fc(x, size=32)
h = F.leaky_relu(h, negative_slope=0.2)
h = paddle.static.nn.fc(h, size=16)
h = F.leaky_relu(h)
logit = paddle.static.nn.fc(h, size=1)
loss = F.binary_cross_entropy_with_logits(logit, real)
paddle.optimizer.Adam(learning_rate=0.002, beta1=0.5).minimize(loss)

exe = paddle.static.Executor(paddle.CPUPlace())
exe.run(paddle.static.default_startup_program())
for step in range(30):
    flags = np.random.randint(0, 2, (16, 1)).astype("float32")
    points = np.random.randn(16, 20).astype("float32") + flags
    (out,) = exe.run(feed={"x": points, "real": flags}, fetch_list=[loss])
    if step % 5 == 0:
        print(f"step {step} loss {out:.4f}")
