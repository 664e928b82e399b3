"""A variable that is no input is fed by its name, and an export is fed with more axes than it declares."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import show, started

x = layers.data("x", [4])
guess = layers.fc(x, 1)
term, gain = layers.create_tensor("float32", name="term"), layers.create_global_var([1], 1, "float32", name="g")
total = layers.sum([term, term]) * gain
exe = started(fluid.Executor(fluid.CPUPlace()))
rows = np.arange(8, dtype="float32").reshape(2, 4)
show("total", *exe.run(feed={"x": rows, "term": rows[0], "g": rows[0, 3:]}, fetch_list=[total]))
fluid.io.save_inference_model("exported", ["x"], [guess], exe)
program, _, results = fluid.io.load_inference_model("exported", exe)
show("guess", *exe.run(program, feed={"x": rows[:, :, None]}, fetch_list=results))
