import paddle
import paddle.fluid as fluid
from paddle.fluid.dygraph import Layer


class Model(Layer):
    """A Layer that builds and runs a static graph."""

    def __init__(self):
        super(Model, self).__init__()
        self.executor = fluid.Executor(fluid.CPUPlace())
        self.loss = self.forward(fluid.data("x", [None, 2]), fluid.data("y", [None]))
        fluid.optimizer.SGD(learning_rate=0.1).minimize(self.loss)
        self.executor.run(fluid.default_startup_program())

    def forward(self, x, y):
        score = paddle.fluid.layers.fc(x, 1, param_attr=fluid.initializer.Constant(0.5))
        return fluid.layers.mean(fluid.layers.square(score - y))

    def step(self, feed):
        return self.executor.run(feed=feed, fetch_list=[self.loss])[0]
