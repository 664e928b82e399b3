"""Dygraph: a language model with tied weights, carried state and a rate that falls by epoch."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn


class Model(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(20, 6, weight_attr=nn.initializer.Uniform(-0.5, 0.5))
        self.cell = nn.Linear(12, 12)

    def forward(self, words, state):
        embedded, outputs = self.table(words), []
        for position in range(4):
            joined = paddle.concat([embedded[:, position], state], 1)
            gate, fresh = paddle.split(self.cell(joined), 2, axis=-1)
            gate = F.sigmoid(gate)
            state = state + gate * (paddle.tanh(fresh) - state)
            outputs.append(state)
        stacked = paddle.stack(outputs, 1)
        return paddle.matmul(stacked, self.table.weight, transpose_y=True), state


model = Model()
rate = paddle.optimizer.lr.StepDecay(1.0, step_size=3, gamma=0.5)
clip = nn.ClipGradByGlobalNorm(0.25)
optimizer = paddle.optimizer.SGD(rate, parameters=model.parameters(), grad_clip=clip)
for _ in range(2):
    state = paddle.zeros([6, 6])
    for _ in range(30):
        text = np.random.randint(0, 20, (6, 5))
        logits, state = model(paddle.to_tensor(text[:, :-1]), state.detach())
        losses = F.cross_entropy(logits, paddle.to_tensor(text[:, 1:]), reduction="none")
        loss = losses.mean(0).sum()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
    print(np.exp(float(loss) / 4))
    rate.step()
