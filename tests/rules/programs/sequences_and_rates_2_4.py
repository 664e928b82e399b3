"""Graphs with sequence lengths, and fetches with no reduction of 2.x in sight. Recorded on 2.4.2."""

import numpy as np
import paddle
from given import feed, tensor
from paddle import fluid
from paddle.fluid import layers

paddle.enable_static()


def case_lengths_leave_a_reduction_and_outlast_their_rows():
    rows = fluid.create_lod_tensor(np.arange(20, dtype="float32").reshape(5, 4), [[2, 3]], fluid.CPUPlace())
    x = fluid.data("x", [None, 4], lod_level=1)
    feed(x, rows)
    return layers.reduce_sum(x, 1), layers.reshape(x, [-1, 2]), layers.gather(x, tensor([0, 4, 1]), False)


def _fetched_rates(optimizer):
    loss = layers.mean(layers.fc(layers.ones([2, 3], "float32"), 1))
    optimizer.minimize(loss)
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    return [executor.run(fetch_list=["learning_rate_0", optimizer._global_learning_rate()]) for _ in range(2)]


def case_a_fetched_rate():
    return _fetched_rates(fluid.optimizer.SGD(0.1))


def case_a_fetched_rate_of_a_scheduler():
    return _fetched_rates(paddle.optimizer.SGD(paddle.optimizer.lr.StepDecay(0.1, 1)))
