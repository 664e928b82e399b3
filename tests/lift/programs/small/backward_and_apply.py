"""`minimize` in two calls."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
hidden = layers.fc(x, 3, param_attr=fixed("a", 4, 3), act="tanh")
out = layers.fc(hidden, 1, param_attr=fixed("b", 3, 1))
loss = layers.mean(layers.square_error_cost(out, y))
optimizer = fluid.optimizer.Adam(0.1)
pairs = optimizer.backward(loss)
optimizer.apply_optimize(loss, None, pairs)
main = fluid.default_main_program()
show("sizes", [np.prod(p.shape) for p in main.global_block().iter_parameters()])
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
show("a", fluid.global_scope().find_var("a").get_tensor())
