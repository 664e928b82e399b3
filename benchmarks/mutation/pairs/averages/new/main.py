"""Regression with averaged weights, a test program and a checkpoint."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import static

paddle.enable_static()
rng = np.random.RandomState(0)
FEATURES = rng.randn(80, 6).astype("float32")
TARGETS = (0.1 * FEATURES[:, :1] - 0.05 * FEATURES[:, 1:2]).astype("float32")

x = static.data("x", [None, 6])
y = static.data("y", [None, 1])
hidden = static.nn.fc(x, 8, bias_attr=False)
hidden = F.dropout(static.nn.batch_norm(hidden, act="tanh"), 0.2, mode="downscale_in_infer")
guess = paddle.clip(static.nn.fc(hidden, 1), -20.0, 20.0)
loss = paddle.mean(F.square_error_cost(guess, y)).reshape([1])
test_program = static.default_main_program().clone(for_test=True)
with static.program_guard(test_program):
    block = test_program.global_block()
    error = paddle.mean(paddle.abs(block.var(guess.name) - block.var("y"))).reshape([1])
paddle.optimizer.SGD(0.05, weight_decay=paddle.regularizer.L2Decay(1e-4)).minimize(loss)
average = static.ExponentialMovingAverage(0.9)
average.update()

exe = static.Executor(paddle.CPUPlace())
exe.run(static.default_startup_program())
for epoch in range(3):
    for start in range(0, 64, 8):
        batch = {"x": FEATURES[start : start + 8], "y": TARGETS[start : start + 8]}
        (value,) = exe.run(feed=batch, fetch_list=[loss])
    print("epoch", epoch, float(value))
with average.apply(exe):
    (score,) = exe.run(test_program, feed={"x": FEATURES[64:], "y": TARGETS[64:]}, fetch_list=[error])
print("test", float(score))
paddle.distributed.io.save_persistables(exe, "checkpoint")
