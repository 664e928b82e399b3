"""Bag-of-words text classifier with a gated hidden layer."""

import numpy as np
import paddle.fluid as fluid

VOCAB, DIM, LENGTH, CLASSES = 50, 16, 7, 3

words = fluid.data("words", shape=[None, LENGTH], dtype="int64")
label = fluid.data("label", shape=[None, 1], dtype="int64")
emb = fluid.embedding(words, size=[VOCAB, DIM])
bag = fluid.layers.reduce_sum(emb, dim=1)
gate = fluid.layers.fc(bag, size=24, act="sigmoid")
value = fluid.layers.fc(bag, size=24, act="tanh")
logits = fluid.layers.fc(fluid.layers.elementwise_mul(gate, value), size=CLASSES)
loss = fluid.layers.mean(fluid.layers.softmax_with_cross_entropy(logits, label))
fluid.optimizer.Momentum(learning_rate=0.1, momentum=0.9).minimize(loss)

exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for step in range(25):
    ids = np.random.randint(0, VOCAB, (10, LENGTH)).astype("int64")
    target = ids[:, :1] % CLASSES
    (out,) = exe.run(feed={"words": ids, "label": target}, fetch_list=[loss])
    if step % 5 == 0:
        print(f"step {step} loss {out[0]:.4f}")
