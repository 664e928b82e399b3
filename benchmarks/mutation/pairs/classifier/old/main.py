"""Dygraph: a convolutional classifier with a cosine schedule, evaluated after each epoch."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import dygraph, layers


class Net(dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.conv = dygraph.Conv2D(2, 4, 3, padding=1)
        self.norm = dygraph.BatchNorm(4, act="relu")
        self.pool = dygraph.Pool2D(3)
        self.slope = dygraph.PRelu("all")
        self.hidden = dygraph.Linear(4 * 6 * 6, 16, act="tanh")
        self.drop = dygraph.Dropout(0.25)
        self.scale = dygraph.LayerNorm(16)
        self.head = dygraph.Linear(16, 3)

    def forward(self, x):
        x = self.norm(self.conv(x))
        x = self.pool(x)
        x = self.slope(x - 1.0)
        x = self.hidden(layers.flatten(x))
        x = self.drop(x)
        x = self.scale(x)
        x = layers.dropout(x, 0.1, dropout_implementation="upscale_in_train")
        return self.head(x)


def batches(count):
    for _ in range(count):
        yield np.random.randn(8, 2, 8, 8).astype("float32"), np.random.randint(0, 3, (8, 1))


with dygraph.guard():
    net = Net()
    rate = layers.cosine_decay(0.05, step_each_epoch=50, epochs=20)
    decay = fluid.regularizer.L2Decay(5e-4)
    optimizer = fluid.optimizer.Momentum(rate, 0.9, parameter_list=net.parameters(), regularization=decay)
    for _ in range(2):
        net.train()
        for images, labels in batches(50):
            logits = net(dygraph.to_variable(images))
            labels = dygraph.to_variable(labels)
            loss = layers.mean(layers.softmax_with_cross_entropy(logits, labels))
            accuracy = layers.accuracy(logits, labels)
            loss.backward()
            optimizer.minimize(loss)
            net.clear_gradients()
            print(loss.numpy()[0], accuracy.numpy()[0])
        net.eval()
        for images, _ in batches(2):
            print(net(dygraph.to_variable(images)).numpy())
