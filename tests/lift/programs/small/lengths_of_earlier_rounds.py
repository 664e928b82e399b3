"""In a While, tensors of the round before, and entries from longer ago, have lengths of their own."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import sequences, show_all


def pooled(x, padded, counts):
    step, last = layers.zeros([1], "int64"), layers.fill_constant([1], "int64", 4)
    before, sums, kept = layers.tanh(x), layers.create_array("float32"), layers.create_array("float32")
    goes_on = layers.less_than(step, last)
    loop = layers.While(goes_on)
    with loop.block():
        now = layers.sequence_unpad(padded, layers.reshape(layers.gather(counts, step), [-1]))
        layers.array_write(layers.sequence_pool(layers.exp(before), "sum"), step, sums)
        layers.array_write(layers.tanh(now), step, kept)
        layers.assign(layers.tanh(now), before)
        layers.increment(step)
        layers.less_than(step, last, cond=goes_on)
    first = layers.array_read(kept, layers.zeros([1], "int64"))
    return [layers.tensor_array_to_tensor(sums)[0], layers.sequence_pool(layers.exp(first), "sum")]


x, padded = fluid.data("x", [None, 1], lod_level=1), fluid.data("padded", [None, 5, 1])
results = pooled(x, padded, fluid.data("counts", [4, None], "int64"))
rows = np.arange(10, dtype="float32")[:, None] / 9
feed = {"x": sequences(rows, [5, 5]), "padded": rows.reshape(2, 5, 1)}
feed["counts"] = np.array([[1, 2], [3, 1], [2, 3], [4, 2]], "int64")
show_all("sums", *fluid.Executor(fluid.CPUPlace()).run(feed=feed, fetch_list=results))
