import paddle.fluid as fluid
from paddle.fluid import layers


def scaled(x):
    joined = layers.concat([x[:, : layers.fill_constant([1], "int32", 3)], x])
    return joined / joined.shape[1]


result = scaled(fluid.data("x", [None, 3]))
fluid.Executor(fluid.CPUPlace()).run(feed={"x": [[1.0, 2.0, 3.0]]}, fetch_list=[result])
