"""Bag-of-words text classifier with a gated hidden layer."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

VOCAB, DIM, LENGTH, CLASSES = 50, 16, 7, 3


class Classifier(nn.Layer):
    def __init__(self):
        super().__init__()
        self.emb = nn.Embedding(VOCAB, DIM)
        self.gate = nn.Linear(DIM, 24)
        self.value = nn.Linear(DIM, 24)
        self.out = nn.Linear(24, CLASSES)

    def forward(self, words):
        bag = paddle.sum(self.emb(words), axis=1)
        gate = F.sigmoid(self.gate(bag))
        value = paddle.tanh(self.value(bag))
        return self.out(gate * value)


paddle.set_device("cpu")
model = Classifier()
opt = paddle.optimizer.Momentum(learning_rate=0.1, momentum=0.9, parameters=model.parameters())
for step in range(25):
    ids = np.random.randint(0, VOCAB, (10, LENGTH)).astype("int64")
    target = ids[:, :1] % CLASSES
    loss = F.cross_entropy(model(paddle.to_tensor(ids)), paddle.to_tensor(target))
    loss.backward()
    opt.step()
    opt.clear_grad()
    if step % 5 == 0:
        print(f"step {step} loss {float(loss):.4f}")
