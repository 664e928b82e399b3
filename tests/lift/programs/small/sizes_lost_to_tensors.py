"""The graph had -1 for a size that an operator took from a tensor, although it never varies."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show


def net(x):
    three = layers.fill_constant([1], "int32", 3)
    results = [
        layers.expand(x, [1, three]),
        layers.slice(x, [1], [0], [three]),
        x[:, :three],
        layers.fill_constant([2, three], "float32", 1.5),
        layers.unsqueeze(layers.range(0, 6, 1, "float32"), [0]),
        layers.expand(x, [layers.shape(x)[0], 2]),
    ]
    return [result / result.shape[1] for result in results]


results = net(fluid.data("x", [None, 4]))
exe = fluid.Executor(fluid.CPUPlace())
for result in exe.run(feed={"x": next(batches())["x"]}, fetch_list=results):
    show("result", result.shape, result)
