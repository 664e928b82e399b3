"""A While with a layer and a tensor array."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def unroll(x):
    step, limit = layers.zeros([1], "int64"), layers.fill_constant([1], "int64", 3)
    state, rows = layers.assign(x), layers.create_array("float32")
    going = layers.less_than(step, limit)
    loop = layers.While(going)
    with loop.block():
        layers.assign(layers.fc(state, 4, param_attr=fixed("a", 4, 4), act="tanh"), state)
        rows = layers.array_write(state, step, array=rows)
        step = layers.increment(step, in_place=True)
        going = layers.less_than(step, limit, cond=going)
    last = layers.array_read(rows, layers.array_length(rows) - 2)
    return layers.tensor_array_to_tensor(rows, axis=1)[0], layers.fc(
        last, 1, param_attr=fluid.initializer.Constant(0.5)
    )


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
joined, out = unroll(x)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("rows", *exe.run(feed=feed, fetch_list=[joined, out]))
show("bias", fluid.global_scope().find_var("fc_1.w_0").get_tensor())
