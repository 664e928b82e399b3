"""A StaticRNN in the code that runs the program."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show

x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
steps = layers.unsqueeze(layers.transpose(x, [1, 0]), [2])
rnn = layers.StaticRNN()
with rnn.step():
    word = rnn.step_input(steps)
    before = rnn.memory(init=y)
    after = layers.fc(layers.concat([word, before], 1), 1, param_attr=fixed("a", 2, 1), act="tanh")
    rnn.update_memory(before, after)
    rnn.step_output(after)
loss = layers.mean(rnn())
fluid.optimizer.SGD(0.3).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
