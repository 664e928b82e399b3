"""Regression with averaged weights, a test program and a checkpoint."""

import numpy as np
import paddle.fluid as fluid

rng = np.random.RandomState(0)
FEATURES = rng.randn(80, 6).astype("float32")
TARGETS = (0.1 * FEATURES[:, :1] - 0.05 * FEATURES[:, 1:2]).astype("float32")

x = fluid.data("x", [None, 6])
y = fluid.data("y", [None, 1])
hidden = fluid.layers.fc(x, 8, bias_attr=False)
hidden = fluid.layers.dropout(fluid.layers.batch_norm(hidden, act="tanh"), 0.2)
guess = fluid.layers.clip(fluid.layers.fc(hidden, 1), -20.0, 20.0)
loss = fluid.layers.mean(fluid.layers.square_error_cost(guess, y))
test_program = fluid.default_main_program().clone(for_test=True)
with fluid.program_guard(test_program):
    block = test_program.global_block()
    error = fluid.layers.reduce_mean(fluid.layers.abs(block.var(guess.name) - block.var("y")))
fluid.optimizer.SGD(0.05, regularization=fluid.regularizer.L2Decay(1e-4)).minimize(loss)
average = fluid.optimizer.ExponentialMovingAverage(0.9)
average.update()

exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for epoch in range(3):
    for start in range(0, 64, 8):
        batch = {"x": FEATURES[start : start + 8], "y": TARGETS[start : start + 8]}
        (value,) = exe.run(feed=batch, fetch_list=[loss])
    print("epoch", epoch, float(value))
with average.apply(exe):
    (score,) = exe.run(test_program, feed={"x": FEATURES[64:], "y": TARGETS[64:]}, fetch_list=[error])
print("test", float(score))
fluid.io.save_persistables(exe, "checkpoint")
