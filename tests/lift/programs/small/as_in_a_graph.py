"""Operations that eager code or Paddle 3 would compute in another way."""

import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, fixed, show


def net(x, words):
    hidden = layers.fc(x, 4, param_attr=fixed("a", 4, 4), act="tanh")
    layers.reshape(hidden, [-1, 2, 2], inplace=True)
    ordered = layers.argsort(hidden)[0]
    sizes = layers.concat([layers.shape(x)[:1], layers.fill_constant([2], "int32", 2)])
    start = layers.fill_constant_batch_size_like(words, [-1, 1], "float32", 1.0)
    loss = layers.mean(layers.reduce_max(hidden, 1)) + layers.mean(ordered)
    by_row = layers.elementwise_mul(x, layers.reduce_sum(x, 1), axis=int(len(x.shape) < 2))
    return loss, layers.reshape(x, sizes), start, by_row


x, words = fluid.data("x", [None, 4]), fluid.data("words", [None, 1], lod_level=1)
results = net(x, words)
fluid.optimizer.SGD(0.3).minimize(results[0])
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for feed in batches():
    rows = fluid.create_lod_tensor(feed["y"], [[2, 3]], fluid.CPUPlace())
    show("results", *exe.run(feed={"x": feed["x"], "words": rows}, fetch_list=list(results)))
