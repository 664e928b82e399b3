import numpy as np
import paddle.fluid as fluid


def decode(x):
    small = fluid.layers.conv2d_transpose(x, 1, filter_size=4, stride=2, padding=3)
    return fluid.layers.concat([small, x], axis=1)


x = fluid.data("x", [None, 1, None, None])
both = decode(x)
executor = fluid.Executor(fluid.CPUPlace())
executor.run(fluid.default_startup_program())
executor.run(feed={"x": np.ones((2, 1, 1, 1), "float32")}, fetch_list=[both])
