"""A decoder with attention over sequences, and a projected LSTM."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import sequences, show, show_all, started


def attend(encoded, state):
    mixed = layers.concat([encoded, layers.sequence_expand(layers.fc(state, 2), encoded)], 1)
    weights = layers.reshape(layers.fc(mixed, 1, act="sequence_softmax"), [-1])
    return layers.sequence_pool(layers.elementwise_mul(encoded, weights, axis=0), "sum")


source, target = (fluid.data(name, [None, 3], lod_level=1) for name in ("source", "target"))
encoded, _ = layers.dynamic_lstmp(layers.fc(source, 12), 12, 2, is_reverse=True)
boot = layers.fc(layers.sequence_last_step(encoded), 3)
rnn = layers.DynamicRNN()
with rnn.block():
    word = rnn.step_input(target)
    encoded = rnn.static_input(encoded)
    state = rnn.memory(init=boot, need_reorder=True)
    count = rnn.memory(shape=[1], value=0.5)
    unsorted = rnn.memory(init=boot)
    new = layers.fc([word, attend(encoded, state), count, unsorted], 3, act="tanh")
    rnn.update_memory(state, new)
    rnn.update_memory(count, count + 1)
    rnn.update_memory(unsorted, unsorted * 0.5)
    rnn.output(new)
states = rnn()
loss = layers.mean(layers.square(layers.sequence_last_step(layers.fc(states, 2))))
fluid.optimizer.SGD(0.1).minimize(loss)
exe, random = started(fluid.Executor(fluid.CPUPlace())), np.random.RandomState(0)
for lengths in ([2, 3, 1], [1, 2, 3]), ([4, 1], [2, 2]), ([1, 2, 2], [3, 1, 4]):
    rows = [sequences(random.randn(sum(own), 3).astype("float32"), own) for own in lengths]
    found, total = exe.run(feed=dict(zip(["source", "target"], rows)), fetch_list=[states, loss], return_numpy=False)
    show_all("states", found)
    show("loss", np.array(total))
