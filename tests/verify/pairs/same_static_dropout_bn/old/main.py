"""Small image classifier: conv, batch norm, dropout; evaluates every few steps."""

import numpy as np
import paddle.fluid as fluid


def batch(n=16):
    return {
        "img": np.random.rand(n, 3, 12, 12).astype("float32"),
        "label": np.random.randint(0, 5, (n, 1)).astype("int64"),
    }


img = fluid.layers.data("img", shape=[3, 12, 12], dtype="float32")
label = fluid.layers.data("label", shape=[1], dtype="int64")
h = fluid.layers.conv2d(img, num_filters=8, filter_size=3, padding=1, bias_attr=False)
h = fluid.layers.batch_norm(h, act="relu")
h = fluid.layers.pool2d(h, pool_size=2, pool_stride=2, pool_type="max")
h = fluid.layers.fc(h, size=32, act="relu")
h = fluid.layers.dropout(h, dropout_prob=0.3)
prob = fluid.layers.fc(h, size=5, act="softmax")
loss = fluid.layers.mean(fluid.layers.cross_entropy(prob, label))
test_program = fluid.default_main_program().clone(for_test=True)
fluid.optimizer.Momentum(learning_rate=0.01, momentum=0.9).minimize(loss)

exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for step in range(30):
    (train_loss,) = exe.run(feed=batch(), fetch_list=[loss])
    if step % 3 == 2:
        (test_loss,) = exe.run(test_program, feed=batch(), fetch_list=[loss])
        print(f"step {step} train {train_loss[0]:.4f} test {test_loss[0]:.4f}")
