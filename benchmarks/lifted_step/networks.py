"""A ResNet18 and a small BERT as 1.x built them, each with a function that takes one training step."""

import paddle.fluid as fluid
from paddle.fluid import layers


def conv_norm(x, width, size, stride=1, act=None):
    x = layers.conv2d(x, width, size, stride, size // 2, bias_attr=False)
    return layers.batch_norm(x, act=act)


def resnet18():
    x = conv_norm(fluid.data("x", [None, 3, 64, 64]), 64, 7, 2, "relu")
    x = layers.pool2d(x, 3, "max", 2, 1)
    for width, stride in [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)]:
        inner = conv_norm(conv_norm(x, width, 3, stride, "relu"), width, 3)
        x = layers.relu(inner + (x if stride == 1 else conv_norm(x, width, 1, stride)))
    return layers.fc(layers.pool2d(x, pool_type="avg", global_pooling=True), 10)


def heads(x):
    return layers.transpose(layers.reshape(layers.fc(x, 128, 2), [0, 0, 4, 32]), [0, 2, 1, 3])


def bert():
    x = fluid.embedding(fluid.data("x", [None, 64], "int64"), [1000, 128])
    for _ in range(4):
        weights = layers.softmax(layers.matmul(heads(x) * 32**-0.5, heads(x), transpose_y=True))
        mixed = layers.reshape(layers.transpose(layers.matmul(weights, heads(x)), [0, 2, 1, 3]), [0, 0, 128])
        x = layers.layer_norm(x + layers.fc(mixed, 128, 2), begin_norm_axis=2)
        x = layers.layer_norm(x + layers.fc(layers.fc(x, 512, 2, act="gelu"), 128, 2), begin_norm_axis=2)
    return layers.fc(layers.reduce_mean(x, 1), 10)


def with_loss(network):
    logits = resnet18() if network == "resnet18" else bert()
    return layers.mean(layers.softmax_with_cross_entropy(logits, fluid.data("y", [None, 1], "int64")))


def training_step(network):
    program, startup = fluid.Program(), fluid.Program()
    with fluid.program_guard(program, startup):
        loss = with_loss(network)
        fluid.optimizer.Momentum(0.001, 0.9).minimize(loss)
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(startup)
    return lambda x, y: exe.run(program, feed={"x": x, "y": y}, fetch_list=[loss])


if __name__ == "__main__":
    training_step("resnet18")
