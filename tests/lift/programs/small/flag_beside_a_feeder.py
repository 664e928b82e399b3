"""A statement of the graph that binds no name goes with it, also where a feeder keeps the inputs."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show

x = layers.data("x", [4])
hidden = layers.fc(x, 3, param_attr=fluid.initializer.Constant(0.2))
hidden.stop_gradient = True
loss = layers.mean(layers.square(layers.fc(hidden, 1, param_attr=fluid.initializer.Constant(0.5))))
fluid.optimizer.SGD(0.1).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
feeder = fluid.DataFeeder([x], fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for batch in batches():
    (value,) = exe.run(feed=feeder.feed([(row,) for row in batch["x"]]), fetch_list=[loss])
    show("loss", value)
