"""Each test takes the branch that it took in the graph, which had -1 for the batch size."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def network(x):
    h = layers.fc(x, 4, param_attr=fixed("a", 4, 4))
    assert h.shape[0] == -1
    assert h.shape[0] < 0
    n, _ = h.shape
    answers = [
        h.shape[0] == -1,
        n < 0,
        1 < h.shape[0],
        -1 in h.shape,
        h.shape == (-1, 4),
        h.shape.count(-1),
        any(size < 0 for size in h.shape),
        layers.transpose(h, [1, 0]).shape[1] == -1,
    ]
    scale = sum(bool(answer) / 2**index for index, answer in enumerate(answers))
    return layers.fc(h * scale, 1, param_attr=fixed("b", 4, 1))


x, y = fluid.data("x", [None, 4]), fluid.data("y", [None, 1])
loss = layers.mean(layers.square_error_cost(network(x), y))
fluid.optimizer.SGD(0.01).minimize(loss)
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    show("loss", *exe.run(feed=feed, fetch_list=[loss]))
