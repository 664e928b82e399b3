"""A million steps from a py_reader, with a log, a test after each epoch, an export and predictions."""

import logging
import time

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers

EPOCHS, BATCHES = 1000, 1000
logging.basicConfig(filename="train.log", level=logging.INFO, format="%(asctime)s %(message)s")


def batches(count):
    for _ in range(count):
        rows = np.random.randn(256, 512).astype("float32")
        yield rows, (rows[:, :1] > 0).astype("int64")


def network(has_loader):
    with fluid.unique_name.guard():
        row, label = fluid.data("row", [None, 512]), fluid.data("label", [None, 1], "int64")
        loader = has_loader and fluid.io.DataLoader.from_generator([row, label], 4, iterable=False)
        logits = layers.fc(layers.dropout(layers.fc(row, 64, act="tanh"), 0.1), 2)
        return loader, layers.softmax(logits), layers.mean(layers.softmax_with_cross_entropy(logits, label))


with fluid.program_guard(fluid.Program(), fluid.Program()):
    _, chances, test_loss = network(False)
    test_program = fluid.default_main_program().clone(for_test=True)
loader, _, loss = network(True)
loader.set_batch_generator(lambda: batches(BATCHES))
fluid.optimizer.Momentum(0.05, 0.9).minimize(loss)

exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for epoch in range(EPOCHS):
    started = time.time()
    loader.start()
    try:
        while True:
            exe.run(fetch_list=[loss])
    except fluid.core.EOFException:
        loader.reset()
    losses = [exe.run(test_program, {"row": x, "label": y}, [test_loss])[0] for x, y in batches(100)]
    logging.info("epoch %d: test loss %.5f, %.3f s", epoch, np.mean(losses), time.time() - started)
    if epoch == EPOCHS - 1:
        fluid.io.save_inference_model("model", ["row"], [chances], exe, test_program)

program, _, targets = fluid.io.load_inference_model("model", exe)
(found,) = exe.run(program, {"row": np.eye(4, 512, dtype="float32")}, targets)
np.save("chances.npy", found)
with open("classes.txt", "w") as classes:
    classes.writelines(("no\n", "yes\n")[guess] for guess in found.argmax(1))
