"""A small convolutional classifier trained imperatively with Adam."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2D(1, 6, 3)
        self.pool = nn.AvgPool2D(kernel_size=2, stride=2)
        self.hidden = nn.Linear(6 * 4 * 4, 20)
        self.out = nn.Linear(20, 4)

    def forward(self, x):
        x = self.pool(F.relu(self.conv(x)))
        x = paddle.reshape(x, [-1, 6 * 4 * 4])
        return self.out(paddle.tanh(self.hidden(x)))


paddle.set_device("cpu")
net = Net()
opt = paddle.optimizer.Adam(learning_rate=0.002, parameters=net.parameters())
for step in range(25):
    img = paddle.to_tensor(np.random.randn(12, 1, 10, 10).astype("float32"))
    label = paddle.to_tensor(np.random.randint(0, 4, (12, 1)).astype("int64"))
    loss = F.cross_entropy(net(img), label)
    loss.backward()
    opt.step()
    opt.clear_grad()
    if step % 5 == 0:
        print(f"step {step} loss {float(loss):.4f}")
