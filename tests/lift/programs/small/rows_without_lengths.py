"""After a transpose or a gather there are no sequences, so a batch size is the number of rows."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import sequences, show_all

words = fluid.data("words", [None, 2], lod_level=1)
rows = layers.tanh(layers.transpose(layers.transpose(words, [1, 0]), [1, 0]))
ones = [
    layers.fill_constant_batch_size_like(rows, [-1, 1], "float32", 1),
    layers.fill_constant_batch_size_like(layers.tanh(words), [-1, 1], "float32", 1),
    layers.fill_constant_batch_size_like(layers.gather(words, layers.argmax(words, 1)), [-1], "float32", 1),
]
exe = fluid.Executor(fluid.CPUPlace())
show_all("ones", *exe.run(feed={"words": sequences(np.ones((5, 2), "float32"), [2, 3])}, fetch_list=ones))
