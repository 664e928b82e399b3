"""A builder reads a variable that an RNN block of the driver binds."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import show, started


def main():
    def gated(state):
        return layers.fc(state + row, 4, act="tanh")

    x = fluid.data("x", [3, None, 4])
    steps = layers.fc(x, 4, num_flatten_dims=2)
    rnn = layers.StaticRNN()
    with rnn.step():
        row = rnn.step_input(steps)
        before = rnn.memory(shape=[-1, 4], batch_ref=row, ref_batch_dim_idx=1)
        after = gated(before)
        rnn.update_memory(before, after)
        rnn.step_output(after)
    loss = layers.mean(layers.square(rnn()))
    fluid.optimizer.SGD(0.5).minimize(loss)
    exe = started(fluid.Executor(fluid.CPUPlace()))
    for size in 2, 5:
        fed = np.random.RandomState(size).randn(3, size, 4).astype("float32")
        show("loss", *exe.run(feed={"x": fed}, fetch_list=[loss]))


main()
