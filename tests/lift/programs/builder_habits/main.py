"""A builder that counts, appends, tests a variable and has its batch size written in. `minimize` comes late."""
import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers

from weights import fixed


class Net(object):
    def __init__(self, batch_size):
        self.batch_size, self.depth, self.costs = batch_size, 0, []

    def dense(self, x, size, extra=None):
        self.depth += 1
        x = layers.fc(x, size, act="tanh", param_attr=fixed("dense_%d" % self.depth, x.shape[1], size))
        if extra:
            x += extra
        self.costs.append(layers.reduce_mean(layers.square(x)))
        return x

    def recur(self, steps):
        rnn = layers.StaticRNN()
        with rnn.step():
            given = rnn.step_input(steps)
            before = rnn.memory(shape=[-1, 2], batch_ref=given)
            state = layers.gru_unit(layers.fc(given, 6, param_attr=fixed("gates", 3, 6)), before, 6, fixed("gru", 2, 6))[0]
            rnn.update_memory(before, state)
            rnn.step_output(state)
        return layers.reduce_sum(rnn(), dim=0)

    def build(self, ids, shift):
        vectors = fluid.embedding(ids, [9, 3], is_sparse=True, param_attr=fixed("table", 9, 3))
        flat = layers.reshape(vectors, [self.batch_size, 12])
        self.dense(self.dense(flat, 2, shift) + self.recur(layers.transpose(vectors, [1, 0, 2])), 3)
        self.names = [cost.name for cost in self.costs]


def main(batch_size=5):
    program, net = fluid.Program(), Net(batch_size)
    with fluid.program_guard(program):
        net.build(fluid.data("ids", [None, 4], "int64"), fluid.data("shift", [None, 2]))
        loss = net.costs[0] * 2 - net.costs[1]
    fluid.optimizer.Adam(0.05).minimize(loss)
    exe, rng = fluid.Executor(fluid.CPUPlace()), np.random.RandomState(0)
    for start in range(2):
        exe.run(fluid.default_startup_program())
        for _ in range(3):
            feed = {"ids": rng.randint(0, 6, (5, 4)), "shift": rng.randn(5, 2).astype("float32")}
            values = exe.run(program, feed=feed, fetch_list=[loss] + net.names)
            print("OUT costs", start, "%f %f %f" % tuple(values), float(np.array(values[0])))
        print("OUT table", np.array(fluid.global_scope().find_var("table").get_tensor())[:2].ravel().tolist())


main()
