"""Small image classifier: conv, batch norm, dropout; evaluates every few steps."""

import numpy as np
import paddle
import paddle.nn.functional as F

paddle.enable_static()


def batch(n=16):
    return {
        "img": np.random.rand(n, 3, 12, 12).astype("float32"),
        "label": np.random.randint(0, 5, (n, 1)).astype("int64"),
    }


img = paddle.static.data("img", shape=[-1, 3, 12, 12], dtype="float32")
label = paddle.static.data("label", shape=[-1, 1], dtype="int64")
h = paddle.static.nn.conv2d(img, num_filters=8, filter_size=3, padding=1, bias_attr=False)
h = paddle.static.nn.batch_norm(h, act="relu")
h = F.max_pool2d(h, kernel_size=2, stride=2)
h = paddle.static.nn.fc(h, size=32, activation="relu")
h = F.dropout(h, p=0.3, mode="downscale_in_infer")
prob = paddle.static.nn.fc(h, size=5, activation="softmax")
loss = paddle.mean(F.cross_entropy(prob, label, reduction="none", use_softmax=False))
test_program = paddle.static.default_main_program().clone(for_test=True)
paddle.optimizer.Momentum(learning_rate=0.01, momentum=0.9).minimize(loss)

exe = paddle.static.Executor(paddle.CPUPlace())
exe.run(paddle.static.default_startup_program())
for step in range(30):
    (train_loss,) = exe.run(feed=batch(), fetch_list=[loss])
    if step % 3 == 2:
        (test_loss,) = exe.run(test_program, feed=batch(), fetch_list=[loss])
        print(f"step {step} train {train_loss:.4f} test {test_loss:.4f}")
