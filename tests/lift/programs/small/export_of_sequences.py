"""An export whose result has the lengths of its input."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import show_all, started

ids = fluid.data("ids", [None, 1], "int64", lod_level=1)
states = layers.dynamic_gru(layers.embedding(ids, [5, 6]), 2)
exe = started(fluid.Executor(fluid.CPUPlace()))
fluid.io.save_inference_model("exported", ["ids"], [states, layers.sequence_last_step(states)], exe)
program, names, results = fluid.io.load_inference_model("exported", exe)
np.random.seed(0)
words = fluid.create_random_int_lodtensor([[3, 1, 2]], [1], fluid.CPUPlace(), low=0, high=4)
show_all("result", *exe.run(program, {names[0]: words}, results, return_numpy=False))
