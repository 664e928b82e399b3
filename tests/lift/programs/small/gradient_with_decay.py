"""The weight decay is added to the gradient itself, unless a clip has made a copy of that."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def train(name, optimizer):
    program, startup = fluid.Program(), fluid.Program()
    with fluid.program_guard(program, startup):
        x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
        loss = layers.mean(layers.square_error_cost(layers.fc(x, 1, param_attr=fixed(name, 4, 1)), y))
        gradient = optimizer.minimize(loss)[1][0][1]
        size = layers.reduce_sum(layers.square(gradient))
    exe = fluid.Executor(fluid.CPUPlace())
    exe.run(startup)
    for feed in batches():
        show(name, *exe.run(program, feed, [loss, gradient, size, name + "@GRAD"]))


decay, clip = fluid.regularizer.L2Decay(0.5), fluid.clip.GradientClipByGlobalNorm(0.1)
train("a", fluid.optimizer.SGD(0.1, regularization=decay))
train("b", fluid.optimizer.Momentum(0.1, 0.9, regularization=decay))
train("c", fluid.optimizer.Adam(0.1, regularization=fluid.regularizer.L1Decay(0.5)))
train("d", fluid.optimizer.SGD(0.1, regularization=decay, grad_clip=clip))
