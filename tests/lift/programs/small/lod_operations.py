"""Layers that give their rows other lengths, in a network whose two inputs have as many rows."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import sequences, show, show_all, started

x, y = (fluid.data(name, [None, 2], lod_level=1) for name in "xy")
ids = fluid.data("ids", [None, 1], "int64", lod_level=1)
offsets = fluid.data("offsets", [None], "int32")
start, length = (fluid.data(name, [None, 1], "int64") for name in ("start", "length"))
image = fluid.data("image", [None, 2, 3, 4])
hidden, other = layers.fc(x, 2), layers.fc(y, 2)
pooled = layers.sequence_pool(hidden, "sum")
grouped = layers.sequence_softmax(layers.fc(layers.lod_reset(hidden * 2, offsets), 1))
with_lengths = [
    layers.sequence_expand(hidden, y),
    layers.sequence_concat([hidden, other]),
    layers.sequence_slice(hidden, start, length),
    layers.sequence_expand_as(pooled, y),
    layers.sequence_pool(layers.lod_reset(layers.tanh(hidden), y), "max"),
    grouped,
    layers.im2sequence(layers.conv2d(image, 1, 1), [2, 3], [1, 2], [1, 0, 0, 1]),
]
spread = layers.sequence_expand(pooled, y, ref_level=0)
loss = layers.sums([layers.reduce_mean(layers.square(part)) for part in [*with_lengths, spread]])
windows = layers.sequence_enumerate(ids, 2, pad_value=9)
fluid.optimizer.SGD(0.05).minimize(loss)
exe, random = started(fluid.Executor(fluid.CPUPlace())), np.random.RandomState(0)
for own, others in ([2, 3, 1], [1, 2, 3]), ([1, 1, 2], [2, 1, 1]):
    rows = sum(own)
    feed = {
        "x": sequences(random.randn(rows, 2).astype("float32"), own),
        "y": sequences(random.randn(rows, 2).astype("float32"), others),
        "ids": sequences(random.randint(0, 5, (rows, 1)), own),
        "offsets": np.array([0, 3, rows], "int32"),
        "start": np.array([[0], [own[1] - 1], [0]]),
        "length": np.array([[own[0]], [1], [1]]),
        "image": random.randn(3, 2, 3, 4).astype("float32"),
    }
    *results, rest, total = exe.run(
        feed=feed, fetch_list=[*with_lengths, windows, spread, loss], return_numpy=False
    )
    show_all("result", *results[:4], np.array(results[4]), *results[5:], np.array(rest))
    show("loss", np.array(total))
