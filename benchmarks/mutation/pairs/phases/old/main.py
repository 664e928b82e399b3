"""A small tagger: warm-up with a frozen encoder, fine-tuning, evaluation and a checkpoint."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid.dygraph import BatchNorm, Embedding, Linear, to_variable

rng = np.random.RandomState(0)
WORDS = rng.randint(1, 30, (96, 5)).astype("int64")
LABELS = (WORDS[:, :1] % 3).astype("int64")
LABELS[90:] = -1  # Rows that nobody labelled.


class Tagger(fluid.dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.table = Embedding([30, 6])
        self.encoder = Linear(6, 8)
        self.norm = BatchNorm(8)
        self.head = Linear(8, 3)

    def forward(self, words):
        pooled = fluid.layers.reduce_mean(self.table(words), dim=1)
        hidden = fluid.layers.relu6(self.norm(self.encoder(pooled)))
        logits = self.head(hidden)
        if not self.training:
            logits = logits / 2.0  # Calibration.
        return logits


def loss_of(logits, labels):
    known = to_variable((labels >= 0).astype("float32"))
    each = fluid.layers.softmax_with_cross_entropy(logits, to_variable(np.maximum(labels, 0)))
    return fluid.layers.reduce_sum(each * known) / fluid.layers.reduce_sum(known)


def evaluate(model):
    model.eval()
    scores = fluid.layers.softmax(model(to_variable(WORDS[:32])))
    guesses = fluid.layers.argmax(scores, axis=1).numpy()
    model.train()
    return (guesses == LABELS[:32, 0]).mean(), scores.numpy().max(1).mean()


with fluid.dygraph.guard():
    model = Tagger()
    optimizer = fluid.optimizer.Momentum(0.1, 0.9, parameter_list=model.head.parameters())
    for epoch in range(4):
        if epoch == 2:
            optimizer = fluid.optimizer.Momentum(0.01, 0.9, parameter_list=model.parameters())
        for start in range(0, 96, 12):
            loss = loss_of(model(to_variable(WORDS[start : start + 12])), LABELS[start : start + 12])
            loss.backward()
            optimizer.minimize(loss)
            model.clear_gradients()
        print("epoch", epoch, loss.numpy()[0], *evaluate(model))
    fluid.save_dygraph(model.state_dict(), "tagger")
    restored = Tagger()
    restored.set_dict(fluid.load_dygraph("tagger")[0])
    print("restored", *evaluate(restored))
