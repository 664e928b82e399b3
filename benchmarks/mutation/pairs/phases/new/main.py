"""A small tagger: warm-up with a frozen encoder, fine-tuning, evaluation and a checkpoint."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

rng = np.random.RandomState(0)
WORDS = rng.randint(1, 30, (96, 5)).astype("int64")
LABELS = (WORDS[:, :1] % 3).astype("int64")
LABELS[90:] = -1  # Rows that nobody labelled.


class Tagger(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(30, 6)
        self.encoder = nn.Linear(6, 8)
        self.norm = nn.BatchNorm1D(8)
        self.head = nn.Linear(8, 3)

    def forward(self, words):
        pooled = self.table(words).mean(1)
        hidden = F.relu6(self.norm(self.encoder(pooled)))
        logits = self.head(hidden)
        if not self.training:
            logits = logits / 2.0  # Calibration.
        return logits


def loss_of(logits, labels):
    known = paddle.to_tensor((labels >= 0).astype("float32"))
    each = F.softmax_with_cross_entropy(logits, paddle.to_tensor(np.maximum(labels, 0)))
    return (each * known).sum() / known.sum()


def evaluate(model):
    model.eval()
    scores = F.softmax(model(paddle.to_tensor(WORDS[:32])))
    guesses = scores.argmax(axis=1).numpy()
    model.train()
    return (guesses == LABELS[:32, 0]).mean(), scores.numpy().max(1).mean()


model = Tagger()
optimizer = paddle.optimizer.Momentum(0.1, 0.9, parameters=model.head.parameters())
for epoch in range(4):
    if epoch == 2:
        optimizer = paddle.optimizer.Momentum(0.01, 0.9, parameters=model.parameters())
    for start in range(0, 96, 12):
        loss = loss_of(model(paddle.to_tensor(WORDS[start : start + 12])), LABELS[start : start + 12])
        loss.backward()
        optimizer.step()
        model.clear_gradients()
    print("epoch", epoch, float(loss), *evaluate(model))
paddle.save(model.state_dict(), "tagger.pdparams")
restored = Tagger()
restored.set_state_dict(paddle.load("tagger.pdparams"))
print("restored", *evaluate(restored))
