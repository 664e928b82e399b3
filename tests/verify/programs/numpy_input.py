"""Fails on 1.8.5: an array where a tensor belongs."""

import numpy as np
import paddle.fluid as fluid

with fluid.dygraph.guard():
    convolution = fluid.dygraph.Conv2D(1, 2, 3)
    features = convolution(np.ones((1, 1, 4, 4), "float32"))
