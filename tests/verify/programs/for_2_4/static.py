import numpy as np
import paddle
import paddle.fluid as fluid

paddle.enable_static()
x = paddle.static.data("x", [None, 4], "float32")
loss = fluid.layers.mean(fluid.layers.square(fluid.layers.fc(x, 2, act="tanh")))
fluid.optimizer.Adam(0.1, epsilon=1e-3).minimize(loss)
executor = fluid.Executor(fluid.CPUPlace())
executor.run(fluid.default_startup_program())
for step in range(3):
    (value,) = executor.run(feed={"x": np.full((2, 4), step + 1, "float32")}, fetch_list=[loss])
    print("loss", value[0])
