"""A two-layer perceptron with light dropout, trained imperatively."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid.dygraph import Linear, to_variable


class MLP(fluid.dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.hidden = Linear(15, 40, act="relu")
        self.out = Linear(40, 3)

    def forward(self, x):
        h = self.hidden(x)
        h = fluid.layers.dropout(h, dropout_prob=0.1)
        return self.out(h)


with fluid.dygraph.guard(fluid.CPUPlace()):
    net = MLP()
    opt = fluid.optimizer.SGD(learning_rate=0.1, parameter_list=net.parameters())
    for step in range(30):
        x = np.random.randn(16, 15).astype("float32")
        y = x[:, :3].argmax(axis=1).reshape(-1, 1).astype("int64")
        logits = net(to_variable(x))
        loss = fluid.layers.mean(fluid.layers.softmax_with_cross_entropy(logits, to_variable(y)))
        loss.backward()
        opt.minimize(loss)
        net.clear_gradients()
        if step % 5 == 0:
            print(f"step {step} loss {loss.numpy()[0]:.4f}")
