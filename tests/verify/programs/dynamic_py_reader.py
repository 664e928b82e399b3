"""Fails on 1.8.5: py_reader belongs to static graphs."""

import paddle.fluid as fluid

with fluid.dygraph.guard():
    reader = fluid.layers.py_reader(4, shapes=[[-1, 3]], dtypes=["float32"])
