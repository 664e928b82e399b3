"""The graph saw no later change inside a long list or dict, or of a set, a deque or a Counter."""

import collections

import numpy as np
import paddle.fluid as fluid
from weights import batches, show


def net(x, rows, tables, chosen, recent, counts):
    recent.append(x + rows[0][0] + float(tables[3][0]))
    return x * len(chosen) + counts["a"]


def last(recent):
    return fluid.layers.scale(recent[-1], recent[0] * len(recent))


rows, tables = [[1.0] for _ in range(200)], collections.OrderedDict((n, np.ones(2)) for n in range(200))
chosen, recent, counts = {"a"}, collections.deque([1.0, 2.0], 2), collections.Counter("aa")
first = net(fluid.data("x", [None, 4]), rows, tables, chosen, recent, counts)
second = last(recent)
exe = fluid.Executor(fluid.CPUPlace())
for step, batch in enumerate(batches()):
    rows[0][0] += 1
    tables[3] += 1
    chosen.add(step)
    recent.appendleft(5.0)
    counts.update("a")
    show("result", *exe.run(fluid.default_main_program().clone(), {"x": batch["x"]}, [first, second]))
