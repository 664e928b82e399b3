"""Programs share parameters, and each freezes or slows other ones."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def net(first, second, rate=1.0):
    x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
    hidden = layers.fc(x, 3, param_attr=fixed("a", 4, 3, trainable=first), bias_attr=False)
    out = layers.fc(
        hidden, 1, param_attr=fixed("b", 3, 1, trainable=second, learning_rate=rate), bias_attr=False
    )
    return layers.mean(layers.square_error_cost(out, y))


jobs = []
for options in [(True, False), (False, True), (True, True, 0.1)]:
    program = fluid.Program()
    with fluid.program_guard(program):
        loss = net(*options)
        fluid.optimizer.SGD(0.3).minimize(loss)
    jobs.append((program, loss))
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    for program, loss in jobs:
        show("loss", *exe.run(program, feed=feed, fetch_list=[loss]))
