"""One builder serves two programs, and a name from the second is fetched from the first."""

import os

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def build(is_training):
    x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
    out = layers.fc(x, 1, param_attr=fixed("a", 4, 1))
    total = layers.reduce_sum(out)
    if is_training:
        return layers.mean(layers.square_error_cost(out, y)), total
    return total, out


train, test = fluid.Program(), fluid.Program()
with fluid.program_guard(train), fluid.unique_name.guard():
    loss, total = build(True)
    fluid.optimizer.SGD(0.1).minimize(loss)
with fluid.program_guard(test), fluid.unique_name.guard():
    total, out = build(False)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    values = exe.run(train, feed=feed, fetch_list=[loss.name, total.name], return_numpy=False)
    show("loss", [value._get_float_element(0) for value in values])
fluid.save(train, "exported/state")
show("files", [os.path.exists("exported/state" + suffix) for suffix in (".pdparams", ".pdmodel")])
