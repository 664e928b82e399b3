"""Chunks are counted in each scheme, by the program and by its export."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import sequences, show

SCHEMES = {"IOB": 2, "IOE": 2, "IOBES": 4, "plain": 1}


def scores_of(found, true):
    results = []
    for scheme, letters in SCHEMES.items():
        classes = layers.fill_constant([1], "int64", 3 * letters + 1)
        tags = [layers.elementwise_mod(x, classes) for x in (found, true)]
        results += layers.chunk_eval(tags[0], tags[1], scheme, 3, [1] * (scheme == "IOE"))
    return results


found = fluid.data("found", [None, 1], "int64", lod_level=1)
true = fluid.data("true", [None, 1], "int64", lod_level=1)
scores = scores_of(found, true)
exe = fluid.Executor(fluid.CPUPlace())
fluid.io.save_inference_model("exported", ["found", "true"], scores, exe)
program, _, outputs = fluid.io.load_inference_model("exported", exe)
random = np.random.RandomState(0)
for lengths in ([40, 1, 59], [1]):
    tags = random.randint(13, size=[sum(lengths), 1]).astype("int64")
    guessed = np.where(random.rand(*tags.shape) < 0.3, tags[::-1], tags)
    feed = {"found": sequences(guessed, lengths), "true": sequences(tags, lengths)}
    for values in (exe.run(feed=feed, fetch_list=scores), exe.run(program, feed, outputs)):
        for scheme, row in zip(SCHEMES, np.reshape(values, [-1, 6])):
            show(scheme, row)
