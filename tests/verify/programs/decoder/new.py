"""An attention decoder's step in which every beam has ended."""

import numpy as np
import paddle

paddle.enable_static()
states = paddle.static.data("states", [None, 4], "float32")
ended = paddle.static.data("ended", [None], "int64")
alive = paddle.gather(paddle.static.nn.fc(states, 4), paddle.nonzero(ended < 1))
weights = paddle.nn.functional.softmax(paddle.reshape(alive, [0, -1]))

exe = paddle.static.Executor(paddle.CPUPlace())
exe.run(paddle.static.default_startup_program())
exe.run(feed={"states": np.ones((3, 4), "float32"), "ended": np.ones(3, "int64")}, fetch_list=[weights])
