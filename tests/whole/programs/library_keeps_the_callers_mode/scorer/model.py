import paddle.fluid as fluid


def network(x):
    return fluid.layers.fc(x, 1, param_attr=fluid.initializer.Constant(0.5))


class Scorer:
    def __init__(self):
        self.main, startup = fluid.Program(), fluid.Program()
        with fluid.program_guard(self.main, startup):
            self.cost = fluid.layers.mean(network(fluid.data("x", [None, 2])))
            fluid.optimizer.SGD(0.1).minimize(self.cost)
        self.executor = fluid.Executor(fluid.CPUPlace())
        self.executor.run(startup)

    def run(self, rows, wanted):
        return self.executor.run(self.main, feed={"x": rows}, fetch_list=[wanted])[0]

    def steps(self, rows):
        for _ in range(2):
            yield self.executor.run(self.main, feed={"x": rows}, fetch_list=[self.cost])[0]

    @staticmethod
    def fail():
        fluid.Program()
        raise ValueError


class SquaringScorer(Scorer):
    @property
    def squared_cost(self):
        with fluid.program_guard(self.main):
            return fluid.layers.square(self.cost)


if __name__ == "__main__":
    print(network(fluid.data("x", [None, 2])).shape)
