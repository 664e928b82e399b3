"""A cache starts without any step, and a reshape keeps that size."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x = fluid.data("x", [None, 4])
steps = layers.unsqueeze(layers.fc(x, 4, param_attr=fixed("a", 4, 4)), [1])
cache = layers.fill_constant_batch_size_like(x, [-1, 0, 4], "float32", 0)
layers.reshape(cache, [0, 0, 4], inplace=True)
joined = layers.concat([cache, steps], 1)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("joined", *exe.run(feed={"x": feed["x"]}, fetch_list=[joined.name]))
show("a", fluid.global_scope().find_var("a").get_tensor())
