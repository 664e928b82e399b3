import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers

x = fluid.data("x", [None, 3])
mixed = x * 0.5
slope = fluid.gradients(layers.fc(mixed, 2, name="critic") ** 3, mixed)[0]
fluid.optimizer.SGD(0.1).minimize(layers.mean(layers.square(slope)))
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
exe.run(feed={"x": np.ones((2, 3), "float32")})
