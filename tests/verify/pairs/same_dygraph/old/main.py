"""A small convolutional classifier trained imperatively with Adam."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid.dygraph import Conv2D, Linear, Pool2D, to_variable


class Net(fluid.dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.conv = Conv2D(1, 6, 3, act="relu")
        self.pool = Pool2D(pool_size=2, pool_type="avg", pool_stride=2)
        self.hidden = Linear(6 * 4 * 4, 20, act="tanh")
        self.out = Linear(20, 4)

    def forward(self, x):
        x = self.pool(self.conv(x))
        x = fluid.layers.reshape(x, [-1, 6 * 4 * 4])
        return self.out(self.hidden(x))


with fluid.dygraph.guard(fluid.CPUPlace()):
    net = Net()
    opt = fluid.optimizer.Adam(learning_rate=0.002, parameter_list=net.parameters())
    for step in range(25):
        img = to_variable(np.random.randn(12, 1, 10, 10).astype("float32"))
        label = to_variable(np.random.randint(0, 4, (12, 1)).astype("int64"))
        loss = fluid.layers.mean(fluid.layers.softmax_with_cross_entropy(net(img), label))
        loss.backward()
        opt.minimize(loss)
        net.clear_gradients()
        if step % 5 == 0:
            print(f"step {step} loss {loss.numpy()[0]:.4f}")
