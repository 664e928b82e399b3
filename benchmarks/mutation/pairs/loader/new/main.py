"""Dygraph with a DataLoader; the original is static with a py_reader."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

state = np.random.RandomState(3)
ROWS = state.randint(0, 256, (30, 10))
CLASSES = state.randint(0, 4, 30)


class Samples(paddle.io.Dataset):
    def __len__(self):
        return 30

    def __getitem__(self, index):
        return (ROWS[index] / 127.5 - 1).astype("float32"), CLASSES[index]


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.left = nn.Linear(10, 8)
        self.right = nn.Linear(10, 8)
        self.norm = nn.BatchNorm1D(16)
        self.head = nn.Linear(16, 4, paddle.ParamAttr(learning_rate=2.0))

    def forward(self, row):
        right = F.sigmoid(self.right(row))
        left = F.relu(self.left(row))
        joined = paddle.concat([left, right], axis=1)
        return self.head(self.norm(joined))


paddle.set_device("gpu")
net = Net()
rate = paddle.optimizer.lr.StepDecay(0.05, 100, 0.5)
optimizer = paddle.optimizer.Adagrad(rate, parameters=net.parameters())
loader = paddle.io.DataLoader(Samples(), batch_size=8, shuffle=True, drop_last=True)
for _ in range(3):
    for row, label in loader:
        logits = net(row)
        smooth = F.label_smooth(F.one_hot(label, 4), epsilon=0.1)
        loss = F.cross_entropy(logits, smooth, soft_label=True)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        rate.step()
        print(float(loss))
