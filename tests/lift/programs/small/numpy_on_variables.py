"""To NumPy a variable was one object, so its functions used the operators of the graph."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import batches, show, started


def losses(x, y):
    gap = layers.fc(x, 1) - y
    terms = [layers.mean(np.dot(gap, gap)), layers.mean(np.square(layers.fc(x, 2)))]
    return np.sum(terms) + np.prod(terms) + np.dot([0.5, 2.0], terms) + np.array(terms).sum()


loss = losses(fluid.data("x", [None, 4]), fluid.data("y", [None, 1]))
fluid.optimizer.SGD(0.01).minimize(loss)
exe = started(fluid.Executor(fluid.CPUPlace()))
for batch in batches():
    show("loss", *exe.run(feed=batch, fetch_list=[loss]))
