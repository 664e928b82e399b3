"""An exported StaticRNN, of whose inputs only one shows the number of steps. A builder reads a name."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import show, started


def time_major(x):
    steps = layers.transpose(x, [1, 0, 2])
    return steps, steps.name


x, length = fluid.data("x", [None, 3, 2]), fluid.data("length", [None], "int64")
steps, _ = time_major(x)
mask = layers.transpose(layers.sequence_mask(length, layers.shape(steps)[0], "float32"), [1, 0])
rnn = layers.StaticRNN()
with rnn.step():
    row, is_inside = rnn.step_input(steps), rnn.step_input(mask)
    state = rnn.memory(batch_ref=steps, shape=[-1, 2])
    new = state + layers.elementwise_mul(layers.fc([row, state], 2, act="tanh"), is_inside, axis=0)
    rnn.update_memory(state, new)
    rnn.step_output(new)
states = rnn()
exe = started(fluid.Executor(fluid.CPUPlace()))
fluid.io.save_inference_model("exported", ["x", "length"], [states], exe)
program, _, results = fluid.io.load_inference_model("exported", exe)
feed = {"x": np.random.RandomState(0).randn(3, 3, 2).astype("float32"), "length": np.array([2, 3, 1])}
show("states", exe.run(program, feed, results)[0][-1])
