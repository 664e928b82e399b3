"""1.x took the gradient through most operations for a constant, when it derived a penalty."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def critic(x, label):
    h = layers.fc(x, 4, param_attr=fixed("a", 4, 4))
    branches = [
        layers.leaky_relu(h, 0.2),
        layers.tanh(h),
        layers.fc(h, 4, param_attr=fixed("b", 4, 4), act="sigmoid"),
        layers.batch_norm(h),
        layers.prelu(h, "all"),
        layers.l2_normalize(h, 1),
        layers.concat(layers.split(h, 2, 1)[::-1], 1),
        layers.matmul(layers.matmul(h, h, transpose_y=True), h),
        layers.mul(h, layers.create_parameter([4, 4], "float32", attr=fixed("c", 4, 4))),
        h * layers.softmax_with_cross_entropy(h, label),
    ]
    return layers.fc(layers.sums(branches), 1, param_attr=fixed("d", 4, 1))


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
mixed = layers.sin(x)
out = critic(mixed, layers.cast(y > 0, "int64"))
slope = fluid.gradients(out, mixed)[0]
loss = layers.mean(layers.square_error_cost(out, y)) + layers.mean(layers.square(slope))
fluid.optimizer.SGD(0.03).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
