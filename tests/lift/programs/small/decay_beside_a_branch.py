"""Weight decay moves what the loss reaches through any branch, taken or not, and nothing else."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def linear(x, name):
    return layers.fc(x, 4, param_attr=fixed(name, 4, 4))


def net(x):
    before, aside = linear(x, "a"), linear(x, "b")
    is_usual = layers.mean(x) > -9
    out = layers.cond(is_usual, lambda: linear(x, "c"), lambda: linear(before, "d"))
    return out, layers.cond(is_usual, lambda: linear(aside, "e"), lambda: linear(x, "f"))


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
out, other = net(x)
loss = layers.mean(layers.square(out))
fluid.optimizer.SGD(0.1, regularization=fluid.regularizer.L2Decay(0.5)).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss, other]))
for name in "abcdef":
    show(name, fluid.global_scope().find_var(name).get_tensor())
