"""Entries that tie for the maximum, a batch as large as a width, and a dropout that is handed on."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import show, started


def shifted(x, y):
    return x - y


def network(x, drop):
    hidden = layers.fc(drop(x, 0.5, is_test=True), 2)
    centred = shifted(hidden, getattr(layers, "reduce_" + "mean")(hidden, 0))
    twice = layers.concat([centred, centred, shifted(hidden, layers.reduce_sum(hidden, 1))], 1)
    state, reset, _ = layers.gru_unit(twice, hidden, 6)
    return layers.mean(layers.reduce_max(twice, 1)) - layers.reduce_min(twice) + layers.mean(state + reset)


loss = network(fluid.data("x", [None, 2]), layers.dropout)
test = fluid.default_main_program().clone(for_test=True)
fluid.optimizer.SGD(0.1).minimize(loss)
exe, random = started(fluid.Executor(fluid.CPUPlace())), np.random.RandomState(0)
for rows, program in (2, None), (3, None), (2, None), (2, test):
    show("loss", *exe.run(program, {"x": random.randn(rows, 2).astype("float32")}, [loss]))
