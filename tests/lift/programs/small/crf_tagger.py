"""A CRF over sequences and over padded ones, with its chunks counted and its decoder exported."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import sequences, show_all, started

x, tags = fluid.data("x", [None, 3], lod_level=1), fluid.data("tags", [None, 1], "int64", lod_level=1)
padded, padded_tags = fluid.data("padded", [None, 4, 3]), fluid.data("padded_tags", [None, 4], "int64")
length = fluid.data("length", [None], "int64")
scores, padded_scores = layers.fc(x, 5), layers.fc(padded, 5, num_flatten_dims=2)
attr = fluid.ParamAttr("moves", learning_rate=0.5)
costs = layers.linear_chain_crf(scores, tags, attr)
padded_costs = layers.linear_chain_crf(padded_scores, padded_tags, attr, length)
path, padded_path = layers.crf_decoding(scores, attr), layers.crf_decoding(padded_scores, attr, length=length)
results = [costs, padded_costs, path, padded_path, layers.crf_decoding(scores, attr, tags)]
results += layers.chunk_eval(padded_path, padded_tags, "IOB", 2, seq_length=length)
for scheme, types, excluded in ("IOE", 2, None), ("IOBES", 1, None), ("plain", 4, [1]):
    results += layers.chunk_eval(path, tags, scheme, types, excluded)
fluid.optimizer.SGD(0.3).minimize(layers.mean(costs) + layers.mean(padded_costs))
exe, random = started(fluid.Executor(fluid.CPUPlace())), np.random.RandomState(0)
for lengths in [4, 1, 3], [2, 4], [4, 4, 4, 1]:
    feed = {
        "x": sequences(random.randn(sum(lengths), 3).astype("float32"), lengths),
        "tags": sequences(random.randint(0, 5, (sum(lengths), 1)), lengths),
        "padded": random.randn(len(lengths), 4, 3).astype("float32"),
        "padded_tags": random.randint(0, 5, (len(lengths), 4)),
        "length": np.array(lengths),
    }
    show_all("result", *map(np.array, exe.run(feed=feed, fetch_list=results, return_numpy=False)))
fluid.io.save_inference_model("exported", ["x"], [path], exe)
program, _, outputs = fluid.io.load_inference_model("exported", exe)
show_all("exported", np.array(exe.run(program, {"x": feed["x"]}, outputs, return_numpy=False)[0]))
