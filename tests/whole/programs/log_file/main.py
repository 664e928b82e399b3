"""Logging is set up before Paddle is imported, and the second basicConfig does nothing."""
import logging

import journal  # noqa: F401
import paddle.fluid as fluid

logging.basicConfig(filename="other.log", level=logging.ERROR)
with fluid.dygraph.guard():
    logging.debug("%f", fluid.layers.ones([1], "float32").numpy()[0])
print("OUT logged", len(logging.getLogger().handlers), *open("train.log").read().split())
