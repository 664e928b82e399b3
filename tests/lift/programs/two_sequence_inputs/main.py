"""Two inputs with lengths of their own, at times with as many rows, and an export of the recurrent network."""
import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers

from weights import fixed

PLACE = fluid.CPUPlace()
BATCHES = [([2, 1, 3], [1, 3, 2]), ([1, 4], [2, 2]), ([3, 1], [1, 3])]


def encode(ids, name):
    vectors = fluid.embedding(ids, [9, 6], param_attr=fixed(name, 9, 6))
    states = layers.dynamic_gru(vectors, 2, fixed(name + "_gru", 2, 6), is_reverse=name == "heading")
    weights = layers.sequence_softmax(layers.fc(states, 1, param_attr=fixed(name + "_w", 2, 1)))
    pools = [layers.sequence_pool(states * weights, kind) for kind in ("sqrt", "first", "max")]
    return layers.concat(pools, 1)


def repadded(ids):
    vectors = layers.sequence_reverse(fluid.embedding(ids, [9, 6], param_attr=fixed("question", 9, 6)))
    padded, lengths = layers.sequence_pad(vectors, layers.fill_constant([1], "float32", 0.5))
    rows = layers.sequence_reshape(layers.sequence_unpad(layers.tanh(padded), lengths), 3)
    return layers.reduce_mean(layers.sequence_last_step(rows)) + layers.reduce_mean(padded)


def feed_of(batch, rng):
    made = (fluid.create_lod_tensor(rng.randint(0, 9, sum(n)), [n], PLACE) for n in batch)
    return dict(zip(["query", "title"], made))


def main():
    query, title = (fluid.data(name, [None], "int64", lod_level=1) for name in ("query", "title"))
    match = layers.reduce_sum(encode(query, "question") * encode(title, "heading"), dim=1, keep_dim=True)
    exe, rng = fluid.Executor(PLACE), np.random.RandomState(2)
    loss = layers.reduce_mean(layers.square(match - 1))
    extra = repadded(query)
    fluid.optimizer.SGD(0.5).minimize(loss + extra)
    exe.run(fluid.default_startup_program())
    for batch in BATCHES:
        print("OUT loss", [v[0].item() for v in exe.run(feed=feed_of(batch, rng), fetch_list=[loss, extra])])
    fluid.io.save_inference_model("exported", ["query", "title"], [match], exe)
    program, names, targets = fluid.io.load_inference_model("exported", exe)
    print("OUT match", exe.run(program, feed=feed_of(BATCHES[0], rng), fetch_list=targets)[0].ravel().tolist())


main()
