"""An attention decoder's step in which every beam has ended."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers

states = fluid.data("states", [None, 4], "float32")
ended = fluid.data("ended", [None], "int64")
alive = layers.gather(layers.fc(states, 4), layers.where(ended < 1))
weights = layers.softmax(layers.reshape(alive, [-1, 2]))

exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
exe.run(feed={"states": np.ones((3, 4), "float32"), "ended": np.ones(3, "int64")}, fetch_list=[weights])
