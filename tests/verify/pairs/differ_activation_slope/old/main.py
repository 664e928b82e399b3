"""A discriminator that tells shifted noise from plain noise."""

import numpy as np
import paddle.fluid as fluid

x = fluid.data("x", shape=[None, 20], dtype="float32")
real = fluid.data("real", shape=[None, 1], dtype="float32")
h = fluid.layers.fc(x, size=32)
h = fluid.layers.leaky_relu(h, alpha=0.2)
h = fluid.layers.fc(h, size=16)
h = fluid.layers.leaky_relu(h)
logit = fluid.layers.fc(h, size=1)
loss = fluid.layers.mean(fluid.layers.sigmoid_cross_entropy_with_logits(logit, real))
fluid.optimizer.Adam(learning_rate=0.002, beta1=0.5).minimize(loss)

exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for step in range(30):
    flags = np.random.randint(0, 2, (16, 1)).astype("float32")
    points = np.random.randn(16, 20).astype("float32") + flags
    (out,) = exe.run(feed={"x": points, "real": flags}, fetch_list=[loss])
    if step % 5 == 0:
        print(f"step {step} loss {out[0]:.4f}")
