"""A loss of shape [N, 1] times a mask of shape [N], which a 1.x graph lined up by row."""
import numpy as np
import paddle.fluid as fluid

x = fluid.data("x", [None, 2])
mask = fluid.data("mask", [None])
scores = fluid.layers.fc(x, 1, param_attr=fluid.initializer.Constant(0.5))
loss = fluid.layers.reduce_sum(fluid.layers.square(scores) * mask)
fluid.optimizer.SGD(0.01).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
feed = {"x": np.arange(6, dtype="float32").reshape(3, 2), "mask": np.array([1, 0, 1], "float32")}
for step in range(3):
    value, = exe.run(feed=feed, fetch_list=[loss])
    print("OUT loss", value[0])
