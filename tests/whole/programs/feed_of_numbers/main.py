"""A rate that is fed as a Python number."""
import numpy as np
import paddle.fluid as fluid

rate = fluid.data("rate", [1])
x = fluid.data("x", [None, 1])
loss = fluid.layers.mean(fluid.layers.fc(x, 1, param_attr=fluid.initializer.Constant(1.0)))
fluid.optimizer.SGD(rate).minimize(loss)

exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for step in range(1, 4):
    value, fed = exe.run(feed={"x": np.ones([2, 1], "float32"), "rate": 0.1 * step}, fetch_list=[loss, rate])
    print("OUT step", value[0], fed[0])
