"""A two-layer perceptron with light dropout, trained imperatively."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn


class MLP(nn.Layer):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Linear(15, 40)
        self.out = nn.Linear(40, 3)

    def forward(self, x):
        h = F.relu(self.hidden(x))
        h = F.dropout(h, p=0.1, training=self.training)
        return self.out(h)


paddle.set_device("cpu")
net = MLP()
opt = paddle.optimizer.SGD(learning_rate=0.1, parameters=net.parameters())
for step in range(30):
    x = np.random.randn(16, 15).astype("float32")
    y = x[:, :3].argmax(axis=1).reshape(-1, 1).astype("int64")
    logits = net(paddle.to_tensor(x))
    loss = F.cross_entropy(logits, paddle.to_tensor(y))
    loss.backward()
    opt.step()
    opt.clear_grad()
    if step % 5 == 0:
        print(f"step {step} loss {float(loss):.4f}")
