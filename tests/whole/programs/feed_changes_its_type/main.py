"""layers.data checked no type, so one run could be fed integers and the next floats."""
import numpy as np
import paddle.fluid as fluid

words = fluid.data("words", [None, 1], lod_level=1)
weight = fluid.layers.data("weight", [1], dtype="float64")
weighted = fluid.layers.sequence_pool(words, "sum") * weight

place = fluid.CPUPlace()
exe = fluid.Executor(place)
sentences = fluid.create_lod_tensor(np.ones((3, 1), "float32"), [[1, 2]], place)
for weights in [[1], [2]], [[0.5], [0.25]]:
    (result,) = exe.run(feed={"words": sentences, "weight": np.array(weights)}, fetch_list=[weighted])
    print("OUT weighted", *result.flat)
