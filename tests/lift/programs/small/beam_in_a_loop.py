"""The beam search that a While drives, with the state spread over each row's children."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import sequences, show_all, started


def search(state, first_ids, first_scores):
    step, last = layers.zeros([1], "int64"), layers.fill_constant([1], "int64", 6)
    states, ids, scores = (layers.array_write(x, step) for x in (state, first_ids, first_scores))
    goes_on = layers.less_than(step, last)
    loop = layers.While(goes_on)
    with loop.block():
        words, totals = layers.array_read(ids, step), layers.array_read(scores, step)
        spread = layers.sequence_expand(layers.array_read(states, step), totals)
        new = layers.fc([spread, layers.embedding(words, [5, 3])], 3, act="tanh")
        chances, best = layers.topk(layers.fc(layers.lod_reset(new, totals), 5, act="softmax"), 3)
        sums = layers.elementwise_add(layers.log(chances), layers.reshape(totals, [-1]), axis=0)
        kept, kept_scores = layers.beam_search(words, totals, best, sums, 3, END)
        layers.increment(step)
        layers.array_write(new, step, states)
        layers.array_write(kept, step, ids)
        layers.array_write(kept_scores, step, scores)
        layers.logical_and(layers.less_than(step, last), layers.logical_not(layers.is_empty(kept)), goes_on)
    return layers.beam_search_decode(ids, scores, 3, END)


END = 2
first_ids = fluid.data("ids", [None, 1], "int64", lod_level=2)
results = search(fluid.data("state", [None, 3]), first_ids, fluid.data("scores", [None, 1], lod_level=2))
exe, random = started(fluid.Executor(fluid.CPUPlace())), np.random.RandomState(0)
for count in 3, 1, 4:
    ones = [1] * count
    feed = {
        "state": 3 * random.randn(count, 3).astype("float32"),
        "ids": sequences(np.zeros((count, 1), "int64"), ones, ones),
        "scores": sequences(np.zeros((count, 1), "float32"), ones, ones),
    }
    show_all("sentences", *exe.run(feed=feed, fetch_list=results, return_numpy=False))
