"""A Print in the graph, and options for compiling it."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
hidden = layers.fc(x, 3, param_attr=fixed("a", 4, 3), act="tanh")
out = layers.fc(hidden, 1, param_attr=fixed("b", 3, 1))
loss = layers.mean(layers.square_error_cost(out, y))
loss = layers.Print(loss, message="loss")
fluid.optimizer.SGD(0.3).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
strategy = fluid.BuildStrategy()
strategy.reduce_strategy = fluid.BuildStrategy.ReduceStrategy.AllReduce
compiled = fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel(loss.name, strategy)
for feed in batches():
    show("loss", *exe.run(compiled, feed=feed, fetch_list=[loss]))
