"""Dygraph: a convolutional classifier with a cosine schedule, evaluated after each epoch."""

import math

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2D(2, 4, 3, padding=1)
        self.norm = nn.BatchNorm2D(4)
        self.pool = nn.MaxPool2D(3, 1)
        self.slope = nn.PReLU(init=1.0)
        self.hidden = nn.Linear(4 * 6 * 6, 16)
        self.drop = nn.Dropout(0.25, mode="downscale_in_infer")
        self.scale = nn.LayerNorm(16)
        self.head = nn.Linear(16, 3)

    def forward(self, x):
        x = F.relu(self.norm(self.conv(x)))
        x = self.pool(x)
        x = self.slope(x - 1.0)
        x = paddle.tanh(self.hidden(x.flatten(1)))
        x = self.drop(x)
        x = self.scale(x)
        x = F.dropout(x, 0.1, training=self.training)
        return self.head(x)


def batches(count):
    for _ in range(count):
        yield np.random.randn(8, 2, 8, 8).astype("float32"), np.random.randint(0, 3, (8, 1))


net = Net()
rate = paddle.optimizer.lr.LambdaDecay(0.05, lambda n: (math.cos(n // 50 * math.pi / 20) + 1) / 2)
optimizer = paddle.optimizer.Momentum(rate, 0.9, parameters=net.parameters(), weight_decay=5e-4)
for _ in range(2):
    net.train()
    for images, labels in batches(50):
        logits = net(paddle.to_tensor(images))
        labels = paddle.to_tensor(labels)
        loss = F.cross_entropy(logits, labels)
        accuracy = paddle.metric.accuracy(logits, labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        rate.step()
        print(float(loss), float(accuracy))
    net.eval()
    with paddle.no_grad():
        for images, _ in batches(2):
            print(net(paddle.to_tensor(images)).numpy())
