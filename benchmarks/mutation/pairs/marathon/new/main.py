"""A million steps in dygraph, with a log, a test after each epoch, an export and predictions."""

import logging
import time

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

EPOCHS, BATCHES = 1000, 1000
logging.basicConfig(filename="train.log", level=logging.INFO, format="%(asctime)s %(message)s", force=True)


def batches(count):
    for _ in range(count):
        rows = np.random.randn(256, 512).astype("float32")
        yield rows, (rows[:, :1] > 0).astype("int64")


def loss_of(rows, labels):
    return F.cross_entropy(net(paddle.to_tensor(rows)), paddle.to_tensor(labels))


net = nn.Sequential(
    nn.Linear(512, 64), nn.Tanh(), nn.Dropout(0.1, mode="downscale_in_infer"), nn.Linear(64, 2)
)
optimizer = paddle.optimizer.Momentum(0.05, 0.9, parameters=net.parameters())
for epoch in range(EPOCHS):
    started = time.perf_counter()
    net.train()
    for rows, labels in batches(BATCHES):
        loss = loss_of(rows, labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
    net.eval()
    trained = time.perf_counter() - started
    losses = [float(loss_of(rows, labels)) for rows, labels in batches(100)]
    logging.info("epoch %d: test loss %.5f, %.3f s", epoch, np.mean(losses), time.perf_counter() - started)
    if epoch == EPOCHS - 1:
        served = nn.Sequential(net, nn.Softmax())
        paddle.jit.save(served, "model/net", [paddle.static.InputSpec([None, 512], name="row")])

found = paddle.jit.load("model/net")(paddle.to_tensor(np.eye(4, 512, dtype="float32"))).numpy()
np.save("chances.npy", found)
with open("classes.txt", "w") as classes:
    classes.writelines(("no\n", "yes\n")[guess] for guess in found.argmax(1))
