"""Statements that share a line, in a driver."""

# fmt: off
# ruff: noqa: E701, E702, E703
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show, started

x = fluid.data("x", [None, 4]); y = fluid.data("y", [None, 1])
hidden = layers.fc(x, 3); print("built"); hidden = layers.tanh(hidden)  # The first layer
width = 1; rate = 0.1
if width: hidden = layers.fc(hidden, 2); hidden = layers.relu(hidden)
else: hidden = layers.exp(hidden)
loss = layers.mean(layers.square(layers.fc(hidden, width) - y));
fluid.optimizer.SGD(rate).minimize(loss); exe = started(fluid.Executor(fluid.CPUPlace()))
for batch in batches(): show("loss", *exe.run(feed=batch, fetch_list=[loss]))
